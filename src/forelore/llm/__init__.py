"""The optional LLM. Every feature that uses it also works without."""
