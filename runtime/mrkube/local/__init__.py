"""A job on this machine: running it, and reading its result."""
