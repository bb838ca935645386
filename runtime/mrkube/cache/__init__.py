"""Finished work that is kept after success, for later runs and other jobs.

Each job writes only to a folder of its own in the cache, its home, and reads from all. A home has
copies of parts and map outputs, each named by its checksum, and an index of the nodes that they
belong to. Nothing is locked: whoever finds a file gone or damaged does that work again.
"""
