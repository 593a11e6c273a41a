"""The user's own work: workflows, streams of tasks, and calls of any routine."""
