"""Moving elements between NumPy and the cluster."""
