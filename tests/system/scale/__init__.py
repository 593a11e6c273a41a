"""Many real agents, and many more simulated ones. docs/scaling.md has the method."""
