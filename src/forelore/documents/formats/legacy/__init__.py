"""RTF and the binary Office formats, changed as `packages` changes the newer ones."""
