"""Finding and running the `tileyard` program, and the cluster that `local` starts with it."""
