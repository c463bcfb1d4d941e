"""Getting an Ollama and a model onto a machine that has neither."""
