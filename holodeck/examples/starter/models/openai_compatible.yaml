# In agent.yaml, set the model's name and the endpoint of your Chat Completions server.
model:
  provider: openai_compatible
  name: $model_name
  endpoint: http://localhost:8080/v1
  # api_key: ${MODEL_API_KEY} # from the environment, or from a .env beside this file
  # temperature: 0 # only what you set is sent
