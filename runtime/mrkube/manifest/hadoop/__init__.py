"""Hadoop Streaming command lines and MRJobs, translated into manifests of streaming steps.

What would change the result and has no translation is refused by name. What only tunes Hadoop is
noted, and ignored.
"""
