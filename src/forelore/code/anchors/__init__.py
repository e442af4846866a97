"""Anchors: what code was like when a note was written, and what has become of it."""
