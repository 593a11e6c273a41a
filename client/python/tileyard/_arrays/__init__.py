"""The arrays, records and sparse matrices that users hold."""
