"""Questions of the code graph, with the notes that are anchored in it."""
