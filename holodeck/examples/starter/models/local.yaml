# Edit prompt.md and the cases. The first run downloads the model (705 MB).
model:
  provider: local
  name: $model_name # or a GGUF file, or a Hugging Face repository that has one
  temperature: 0
  max_tokens: 100
