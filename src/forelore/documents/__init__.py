"""Importing documents, vaults, texts and database schemas."""
