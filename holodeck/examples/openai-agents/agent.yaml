# Tests an agent that is written with the OpenAI Agents SDK.
# It needs HoloDeck's `tracing` extra, and: pip install openai-agents
name: Parcel desk

target:
  python: app.py:answer

# With a target, this is handed to it by name. app.py reads OPENAI_API_KEY and OPENAI_BASE_URL.
model:
  provider: openai
  name: gpt-6-luna

instructions:
  file: prompt.md

evaluations:
  metrics:
    - metric: contains
      case_insensitive: true

test_cases:
  - name: finds a parcel
    input: Where is parcel A17?
    ground_truth: Leeds
    expected_tools:
      - name: track
        args: {parcel: A17}

  - name: remembers the parcel
    turns:
      - input: My parcel is B42.
      - input: Where is it?
        ground_truth: Bristol
