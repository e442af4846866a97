"""What changes together with a file, by its history and by its dependents."""
