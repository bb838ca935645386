# The reducers that need no Python function, and that combine on the map side.

cdef enum Fold:
    NO_FOLD, SUM, MIN, MAX, COUNT, FIRST

cdef dict FOLDS = {None: NO_FOLD, "sum": SUM, "min": MIN, "max": MAX, "count": COUNT, "first": FIRST}


cdef inline ContentKind as_number(value, Content* number) except? NOTHING:
    """Stores a 64-bit integer or a float in `number`. Returns NOTHING for any other value."""
    if as_int64(value, &number.integer):
        return AN_INTEGER
    if type(value) is float:
        number.real = PyFloat_AS_DOUBLE(value)
        return A_REAL
    return NOTHING


cdef inline ContentKind as_encoded_number(Span value, Content* number) except? NOTHING:
    cdef int tag = take_byte(&value)
    if tag == INTEGER:
        number.integer = take_integer(&value)
        return AN_INTEGER
    if tag == REAL:
        number.real = real_of(take_fixed(&value, 8))
        return A_REAL
    return NOTHING


cdef inline int put_number(Buffer out, Group* group) except -1:
    if group.holds == AN_INTEGER:
        return put_integer(out, group.content.integer)
    return put_real(out, group.content.real)


cdef inline object as_object(ContentKind kind, Content number):
    return <object>number.integer if kind == AN_INTEGER else <object>number.real


cdef inline bint fold_in_place(Fold fold, Group* group, ContentKind kind, Content number) noexcept:
    """Folds a number into the group. Returns False if mixed types or an overflow need Python."""
    cdef Content* total = &group.content
    if group.holds == NOTHING:
        group.holds = kind
        total[0] = number
    elif fold == FIRST:
        pass
    elif group.holds != kind:
        return False
    elif kind == A_REAL:
        if fold == SUM:
            total.real += number.real
        elif isnan(total.real) or (number.real < total.real if fold == MIN else number.real > total.real):
            total[0] = number
    elif fold == SUM or fold == COUNT:
        if add_overflows(total.integer, number.integer, &number.integer):
            return False
        total[0] = number
    elif (number.integer < total.integer) == (fold == MIN):
        total[0] = number
    return True


cdef object fold_first(Fold fold, value):
    if fold != SUM:
        return value
    if not isinstance(value, (int, float, DECIMAL, TIMEDELTA)) and not (
        is_array(value) and value.dtype.kind in "iufcm"
    ):
        raise PairError(f"the reducer sum needs numbers, but a value is {brief(value)}")
    return value + 0 if type(value) is bool else value


cdef inline object plus(total, value):
    if type(total) is type(value) and (type(value) is int or type(value) is float):
        return total + value
    if isinstance(total, DECIMAL) or isinstance(value, DECIMAL):
        return UNROUNDED.add(total, value)
    if getattr(total, "shape", ()) != getattr(value, "shape", ()):
        raise ValueError("their shapes differ")
    if is_array(total) and is_array(value):
        return arrays().add(total, value)
    return total + value


cdef object fold_next(Fold fold, total, value):
    try:
        if fold == SUM or fold == COUNT:
            return plus(total, fold_first(fold, value))
        # Nothing is less or greater than NaN, so a NaN that was kept would hide all later values.
        if fold != FIRST and isinstance(total, float) and isnan(total):
            return value
        if fold == MIN:
            return value if value < total else total
        if fold == MAX:
            return value if value > total else total
        return total
    except (TypeError, ValueError, ArithmeticError) as error:
        raise PairError(f"cannot combine {brief(total)} with {brief(value)}: {error}") from None
