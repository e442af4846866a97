"""Notes that a team keeps in git, as Markdown files under `.forelore/notes`.

listing    which files are notes
format     one file's header and text: reading it, writing it, and changing a line of it
origins    the commit in which each was written or confirmed
anchors    the code that a note names, as it was in that commit
nearness   which notes could be on some files
problems   what is wrong with a note
folder     all of a checkout's notes, in the shape of memories
changes    writing a note, and confirming one
"""
