"""The syntax of values, Python-style calls and tags. Nothing here knows a format or a tool."""
