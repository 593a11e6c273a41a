"""Each operation on arrays as a small workflow. They take and give views, which `_arrays` wraps."""
