"""Which files change together, learned from git history."""
