# Run it with `holodeck test`, and see the runs with `holodeck test view`.
name: $name

target:
$target

# These check every case, against its ground_truth unless they have a `value`.
evaluations:
  metrics:
    - metric: contains # or equality, numeric, regex, json_schema
      case_insensitive: true

# This case fails until you replace it. A case can also list the calls to expect, as in `expected_tools: [search]`.
test_cases:
  - name: first question
    input: What can you help me with?
    ground_truth: REPLACE THIS with words that a right answer contains
