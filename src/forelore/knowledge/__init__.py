"""What a checkout has written down: rules files, decision records, docs and commit messages."""
