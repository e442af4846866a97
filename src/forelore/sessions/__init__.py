"""Agents' sessions: what each has read and edited, and the handoff that it leaves."""
