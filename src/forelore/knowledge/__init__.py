"""What a checkout has written down: rules files, decision records, docs, changelogs and commits.

Git owns it, so it is indexed in a cache and never copied. `index.view` gives what one checkout has
now.
"""
