name: helper
target:
  python: app.py:answer
execution:
  parallel_test_cases: 1
evaluations:
  metrics:
  - metric: contains
test_cases:
- name: lenient
  input: '71'
  ground_truth: '1'
- name: thousands
  input: 1,200
  ground_truth: '1200'
  evaluations:
  - metric: numeric
    accept_thousands_separators: true
  - grader: graders:passes
- name: crashed
  input: crash
  ground_truth: crash
- name: missing
  input: last
  ground_truth: last
