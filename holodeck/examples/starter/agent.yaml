# Run it with `holodeck test`, and see the runs with `holodeck test view`.
name: $name

$model

instructions:
  file: prompt.md # or `inline:` with the text

# Python functions that the model may call.
# tools:
#   - name: order_status
#     type: function
#     description: Where an order is.
#     file: tools.py
#     function: order_status

# These check every case, against its ground_truth unless they have a `value`.
evaluations:
  metrics:
    - metric: contains # or equality, numeric, regex, json_schema, rouge, bleu, meteor
      case_insensitive: true

test_cases:
  - name: opening time
    input: When does the shop open?
    ground_truth: at 9 # a bare 9 would be found in "1990" too

  - name: returns
    input: How many days do I have to return a book?
    ground_truth: 30 days

  - name: address
    input: Which street is the shop on?
    ground_truth: Mill Lane
    also: # adds checks to this case; `evaluations:` here would replace the ones above
      - metric: contains
        name: no apology
        value: sorry
        case_insensitive: true
        negate: true
    # expected_tools: [order_status]
