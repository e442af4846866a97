"""The operations on the code graph, which `code` builds.

symbols    index, search, path, query, explain and link
reach      what a change reaches, and where two branches overlap
export     the report, the page and git's merge driver
document   the format of `graph.json`, and its merge
view       what they all open: the graph of one place and time, with the notes on it
"""
