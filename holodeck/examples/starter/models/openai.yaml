# Put OPENAI_API_KEY=... in a file named .env beside agent.yaml.
model:
  provider: openai
  name: gpt-4o-mini
  # temperature: 0 # only what you set is sent
