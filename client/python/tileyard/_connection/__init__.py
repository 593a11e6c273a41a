"""What one client holds in a cluster: its lease, its jobs and the names of its arrays."""
