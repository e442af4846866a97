"""Connecting hosts, and checking that the connection works."""
