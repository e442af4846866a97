"""The index over memories, which can be rebuilt, and the ranking of its passages."""
