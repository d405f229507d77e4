# A help desk for a made-up zoo. prompt.md is version 3; versions 1 and 2 are in earlier/.
name: Fernhill Zoo help desk
description: Answers visitors' questions from the facts in its prompt.

model:
  provider: local
  name: ibm-granite/granite-4.0-350m
  temperature: 0
  max_tokens: 40

instructions:
  file: prompt.md

evaluations:
  metrics:
    # Decides each case: the answer must hold the fact.
    - metric: contains
      name: has the fact
      case_insensitive: true
    # With no threshold, this only keeps score: the shorter the answer around the fact, the higher.
    - metric: rouge

review:
  quality: {scale: [1, 5], description: How useful would a visitor find it?}
  correct: {yes_no: true, checks: has the fact}

presets:
  Quick: {sections: [Tickets], label: tickets only}

dashboard:
  filters: [prompt_version]
  groups:
    - title: How each prompt does
      tiles:
        - {leaderboard: prompt_version, columns: [passrate, score.rouge, metric.tokens in]}
        - {outcome: true}
        - {metric: tokens in, title: Prompt size, unit: tokens}
        - {breakdown: section, split: prompt_version}
        - {stat: passrate, runs: 1, title: Latest pass rate}
        - {links: [{compare: last}, {preset: Quick}, {export: true}]}
    - title: To look at
      tiles:
        - {failures: true, limit: 6}
        - {unreviewed: true, runs: 1}
        - {latest: true}

test_cases:
  - name: opening time
    section: Visiting
    input: What time does the zoo open?
    ground_truth: "9"
  - name: closing time
    section: Visiting
    input: What time does the zoo close?
    ground_truth: "6"
  - name: closed day
    section: Visiting
    input: Which day is the zoo closed?
    ground_truth: "Tuesday"
  - name: street
    section: Visiting
    input: Which road is the zoo on?
    ground_truth: "Alder"
  - name: bus
    section: Visiting
    input: Which bus stops at the gate?
    ground_truth: "47"
  - name: car park
    section: Visiting
    input: How many spaces does the car park have?
    ground_truth: "320"
  - name: adult ticket
    section: Tickets
    input: How much is an adult ticket?
    ground_truth: "18"
  - name: child ticket
    section: Tickets
    input: How much is a child ticket?
    ground_truth: "11"
  - name: family ticket
    section: Tickets
    input: How much is a family ticket?
    ground_truth: "52"
  - name: yearly pass
    section: Tickets
    input: How much is a yearly pass?
    ground_truth: "85"
  - name: refunds
    section: Tickets
    input: Within how many days can I get a refund?
    ground_truth: "21"
  - name: group size
    section: Tickets
    input: How many people are needed for a group discount?
    ground_truth: "16"
  - name: elephant
    section: Animals
    input: What is the elephant's name?
    ground_truth: "Mabel"
  - name: tiger
    section: Animals
    input: What is the tiger's name?
    ground_truth: "Rafi"
  - name: giraffe
    section: Animals
    input: What is the giraffe's name?
    ground_truth: "Juno"
  - name: penguins
    section: Animals
    input: How many penguins are there?
    ground_truth: "34"
  - name: tortoise
    section: Animals
    input: How old is the tortoise?
    ground_truth: "97"
  - name: otter feeding
    section: Animals
    input: When are the otters fed?
    ground_truth: "2:45"
  - name: cafe
    section: Services
    input: What is the cafe called?
    ground_truth: "Acorn"
  - name: gift shop
    section: Services
    input: What is the gift shop called?
    ground_truth: "Pawprints"
  - name: wifi
    section: Services
    input: What is the wifi network named?
    ground_truth: "FernGuest"
  - name: train ride
    section: Services
    input: How long does the train ride take?
    ground_truth: "13"
  - name: lost property
    section: Services
    input: Where is lost property kept?
    ground_truth: "Owl Lodge"
  - name: director
    section: Services
    input: Who is the director?
    ground_truth: "Quill"
