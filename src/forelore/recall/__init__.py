"""Answering a query: choosing memories, and packing them into a budget."""
