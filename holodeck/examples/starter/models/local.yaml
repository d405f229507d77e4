# Edit prompt.md and the cases. The first run downloads the model (724 MB).
model:
  provider: local
  name: HuggingFaceTB/SmolLM2-360M-Instruct # or a GGUF file, or a Hugging Face repository that has one
  temperature: 0
  max_tokens: 100
