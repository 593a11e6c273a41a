"""Many real agents, and many more simulated ones. README.md has the method."""
