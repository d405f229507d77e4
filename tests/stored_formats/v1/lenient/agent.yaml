name: helper
target:
  python: app.py:answer
evaluations:
  metrics:
  - metric: contains
test_cases:
- name: sum 1
  input: '71'
  ground_truth: '1'
- name: sum 2
  input: '72'
  ground_truth: '2'
- name: sum 3
  input: '73'
  ground_truth: '3'
- name: sum 4
  input: '74'
  ground_truth: '4'
- name: sum 5
  input: '75'
  ground_truth: '5'
- name: sum 6
  input: '76'
  ground_truth: '6'
- name: sum 7
  input: '77'
  ground_truth: '7'
- name: right
  input: It is 5.
  ground_truth: '5'
- name: thought
  input: <think>Canberra? No.</think>Sydney
  evaluations:
  - grader: graders:names_canberra
- name: graded
  input: Canberra
  evaluations:
  - grader: graders:names_canberra
- input: twice
  ground_truth: twice
- input: twice
  ground_truth: twi
