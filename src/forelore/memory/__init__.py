"""Writing memories, anchoring them to code, and keeping them true."""
