"""Provider `local`: llama.cpp in a child process, on weights from a file or from Hugging Face."""
