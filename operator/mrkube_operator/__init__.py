"""The operator: gives each MapReduceJob its pods, and reports on it in its status.

`watch` puts the name of whatever changed on the `workqueue`, and `reconcile` takes it from there.
"""
