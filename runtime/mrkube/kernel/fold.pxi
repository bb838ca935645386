# The reducers that need no Python function, and that combine on the map side.

cdef enum Fold:
    NO_FOLD, SUM, MIN, MAX, COUNT, FIRST

cdef dict FOLDS = {None: NO_FOLD, "sum": SUM, "min": MIN, "max": MAX, "count": COUNT, "first": FIRST}


cdef inline bint fold_in_place(Fold fold, Group* group, value) except -1:
    """Folds the value into the group if that takes no memory, as for most numbers."""
    cdef int64_t integer
    cdef double real
    if fold == COUNT:
        group.holds = AN_INTEGER
        group.content.integer += 1
        return True
    if fold == FIRST:
        return group.holds != NOTHING
    if group.holds == AN_INTEGER and as_int64(value, &integer):
        if fold == SUM and add_overflows(group.content.integer, integer, &integer):
            return False
        if fold == SUM or (integer < group.content.integer) == (fold == MIN):
            group.content.integer = integer
        return True
    if group.holds == A_REAL and type(value) is float:
        real = PyFloat_AS_DOUBLE(value)
        if fold == SUM:
            group.content.real += real
        elif real < group.content.real if fold == MIN else real > group.content.real:
            group.content.real = real
        return True
    return group.holds == NOTHING and hold_number(group, value)


cdef inline bint hold_number(Group* group, value) except -1:
    cdef int64_t integer
    if as_int64(value, &integer):
        group.holds = AN_INTEGER
        group.content.integer = integer
        return True
    if type(value) is float:
        group.holds = A_REAL
        group.content.real = PyFloat_AS_DOUBLE(value)
        return True
    return False


cdef object fold_first(Fold fold, value):
    if fold != SUM:
        return value
    if not isinstance(value, (int, float, DECIMAL)):
        raise PairError(f"the reducer sum needs numbers, but a value is {brief(value)}")
    return value + 0 if type(value) is bool else value


cdef object fold_next(Fold fold, total, value):
    try:
        if fold == SUM or fold == COUNT:
            return total + fold_first(fold, value)
        if fold == MIN:
            return value if value < total else total
        if fold == MAX:
            return value if value > total else total
        return total
    except (TypeError, ArithmeticError) as error:
        raise PairError(f"cannot combine {brief(total)} with {brief(value)}: {error}") from None
