# Start Ollama, and fetch the model with `ollama pull $model_name`.
model:
  provider: ollama
  name: $model_name
  # endpoint: http://localhost:11434
  # temperature: 0 # only what you set is sent
