# Put OPENAI_API_KEY=... in a file named .env beside agent.yaml.
model:
  provider: openai
  name: $model_name
  # temperature: 0 # only what you set is sent
