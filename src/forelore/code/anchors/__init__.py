"""Anchors: what code was like when a note was written, and what has become of it.

mentions      the files and symbols that a note's text names
baseline      what an anchor records
fingerprint   a definition's syntax without its formatting
versions      a file as it is, or was, with the fingerprints of its definitions
patterns      anchors on many files at once
checker       an anchor's state now, and the commit that caused it
moves         where missing code has gone
effects       what one change did to an anchor
"""
