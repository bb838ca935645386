# Turns columns into rows, faster than `dict(zip(names, row))` does.

def rows_of(dict columns not None, Py_ssize_t count):
    """A dict for each row, from a list of `count` values for each name."""
    cdef dict blank = dict.fromkeys(columns)  # A copy has all the keys, so it is never resized.
    cdef list rows = [blank.copy() for _ in range(count)]
    cdef list values
    cdef Py_ssize_t at
    for name, values in columns.items():
        if len(values) != count:
            raise ValueError(f"the column {name!r} has {len(values)} values, not {count}")
        for at in range(count):
            (<dict>rows[at])[name] = values[at]
    return rows
