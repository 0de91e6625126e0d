"""orchestrate beside the tools that one could use in its place. `make bench` runs it."""
