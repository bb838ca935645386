"""Measurements. `docs/performance.md` has the latest, and says how to repeat them."""
