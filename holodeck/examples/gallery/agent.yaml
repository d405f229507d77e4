# Every kind of tile. Make some runs with `holodeck test --preset Nightly`, twice, then `holodeck test view`.
# The agent is a toy with no model: app.py routes a help request by its words, and guesses when it finds none.
name: Tile gallery

target:
  python: app.py:route

params:
  model: keywords
  guessing: "on"

presets:
  Nightly:
    sweep: {model: [first-word, keywords, stems]}
    repeat: 2
    label: nightly

evaluations:
  metrics:
    - {metric: equality, name: right team}

review:
  quality: {scale: [1, 5]}
  correct: {yes_no: true, checks: right team}
  mistake: {choices: [none, wrong team, unclear request]}

dashboard:
  filters: [model]
  groups:
    - title: Numbers over time
      tiles:
        - {stat: passrate, runs: 3}
        - {outcome: true}
        - {metric: Words read, of: p90, goal: {below: 8}}
        - {score: right team, split: model}
        - {flags: finding}
        - {choices: mistake}
        - {duration: true, limit: 3, width: 2}
    - title: Comparing setups
      tiles:
        - {leaderboard: model, columns: [passrate, metric.Words read, flags.finding, runs]}
        - {scatter: model, x: metric.Words read, y: passrate, width: 2}
        - {breakdown: section, split: model}
        - {matrix: true}
    - title: Which cases
      tiles:
        - {failures: true, limit: 4}
        - {flaky: true, limit: 5}
        - {lowest: metric.Words read, limit: 5}
        - {unreviewed: true}
        - {latest: true}
        - {shot: Votes, compare: previous, width: 2}
    - title: And the rest
      tiles:
        - {value: info.rules}
        - {output: Reasoning}
        - {note: "A **toy** router, to show the tiles. `choices` fills in once you score attempts on the Review page."}
        - {links: [{preset: Nightly}, {compare: last}, {export: true}, {url: "https://commonmark.org/help/", label: Markdown}]}

test_cases:
  - {name: refund, section: Billing, input: Refund my last order, ground_truth: billing}
  - {name: invoice, section: Billing, input: I need a copy of the invoice, ground_truth: billing}
  - {name: charged twice, section: Billing, input: You have charged me twice this month, ground_truth: billing}
  - {name: price, section: Billing, input: Why did it get dearer, ground_truth: billing}
  - {name: parcel, section: Shipping, input: Parcel never came, ground_truth: shipping}
  - {name: late, section: Shipping, input: My delivery is three days late, ground_truth: shipping}
  - {name: tracking, section: Shipping, input: The tracking page shows nothing at all, ground_truth: shipping}
  - {name: password, section: Account, input: Password reset please, ground_truth: account}
  - {name: locked out, section: Account, input: I have been locked out since Monday, ground_truth: account}
  - {name: email, section: Account, input: Please change my email, ground_truth: account}
