# Put ANTHROPIC_API_KEY=... in a file named .env beside agent.yaml.
model:
  provider: anthropic
  name: $model_name
  # max_tokens: 1000 # 16000 unless you set it
