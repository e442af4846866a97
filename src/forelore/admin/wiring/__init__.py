"""Forelore's entries in the settings files of agent hosts, and whether those hosts use them."""
