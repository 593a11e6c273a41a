"""NumPy's element types, scalars and layouts as the API writes them. Nothing here makes a call."""
