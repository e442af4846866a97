"""The operations on the code graph, which `code` builds.

symbols    index, search, path, query, explain and link
reach      what a change reaches, and where two branches overlap
export     the report, the page and git's merge driver
graph_json the format of `graph.json`, and its merge
view       what they all open: the graph of one place and time, with the notes on it
reasons    why some lines are as they are; `spots` finds the lines, and `source` shows them

`knowledge_graph` joins the code (`code_map`) with memories (`sketches`), in an `atlas`.
"""
