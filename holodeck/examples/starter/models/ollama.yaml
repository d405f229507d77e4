# Start Ollama, and fetch the model with `ollama pull llama3.2`.
model:
  provider: ollama
  name: llama3.2
  # endpoint: http://localhost:11434
  # temperature: 0 # only what you set is sent
