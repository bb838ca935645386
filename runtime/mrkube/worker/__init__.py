"""The worker: slots for user code, a store of buckets, and a line to the coordinator."""
