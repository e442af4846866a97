"""Embedders, rerankers and token counters."""
