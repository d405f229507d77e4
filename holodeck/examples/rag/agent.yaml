# Retrieval with no key: the embedded model answers from notes/, which the embedded embeddings search.
name: Lighthouse guide

model:
  provider: local
  name: ibm-granite/granite-4.0-350m
  temperature: 0
  max_tokens: 60

instructions:
  file: prompt.md

tools:
  - name: notes
    type: vectorstore
    description: The lighthouse's history and its rules for visitors.
    source: notes
    chunk_size: 50
    top_k: 2
    # Each question is searched for before it is asked. Without this, the model decides when to search.
    search_first: true

evaluations:
  metrics:
    - metric: contains
      case_insensitive: true
    - metric: similarity
    # These need a stronger model as judge. Name one under evaluations.model, then enable them.
    - {metric_type: faithfulness, enabled: false}
    - {metric_type: contextual_recall, enabled: false}

test_cases_file: cases.csv
