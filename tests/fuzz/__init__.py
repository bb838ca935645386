"""Damages what mrkube has written, and reads it back. Bad bytes may give an error, never a crash.

`make fuzz` runs each target for some minutes, with the kernel built under AddressSanitizer.
"""
