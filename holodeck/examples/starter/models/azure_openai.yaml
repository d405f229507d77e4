# Put AZURE_OPENAI_ENDPOINT=... and AZURE_OPENAI_API_KEY=... in a file named .env beside agent.yaml.
model:
  provider: azure_openai
  name: $model_name # the name of your deployment
  endpoint: ${AZURE_OPENAI_ENDPOINT}
  # temperature: 0 # only what you set is sent
