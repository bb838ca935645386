"""Buckets: how they are laid out, held, handed over and received."""
