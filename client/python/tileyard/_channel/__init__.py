"""Reaching the daemon, and calls that outlast its restart."""
