# Compact JSON for every type that a pair can hold, as Python's `json` reads and writes it: with
# NaN and Infinity. Text stays UTF-8, and is escaped to ASCII only if it has a lone surrogate.
# With `strict`, bytes that are not UTF-8 are refused. Without it, they are written as they are.

cdef int put_json(Buffer out, value, bint strict, int depth=0) except -1:
    cdef Span data
    cdef int64_t small
    cdef bint has_other_names = False
    kind = type(value)
    if as_int64(value, &small):
        return put_digits(out, small)
    if kind is str:
        try:
            owner = utf8(<str>value, &data, "strict")
        except UnicodeEncodeError:
            return out.put_bytes(json.dumps(value).encode())
        return put_json_string(out, data)
    if kind is float and isfinite(PyFloat_AS_DOUBLE(value)):
        return out.put_bytes(repr(value).encode())
    if kind is tuple or kind is list:
        out.put_byte(c"[")
        for element in value:
            put_json(out, element, strict, deeper(depth))
            out.put_byte(c",")
        return close_json(out, c"]")
    if kind is dict:
        out.put_byte(c"{")
        for name, element in (<dict>value).items():
            has_other_names |= type(name) is not str
            put_json_name(out, name, strict, deeper(depth))
            out.put_byte(c":")
            put_json(out, element, strict, deeper(depth))
            out.put_byte(c",")
        if has_other_names:
            expect_distinct_names(<dict>value, depth)
        return close_json(out, c"}")
    if value is None:
        return out.put_bytes(b"null")
    if kind is bool:
        return out.put_bytes(b"true" if value is True else b"false")
    if kind is bytes:
        if strict and value.decode(errors="ignore").encode() != value:
            raise PairError(f"JSON cannot hold the bytes {brief(value)}; yield them as hex or base64")
        return put_json_string(out, span_of(<bytes>value))
    if kind is int or kind is float or kind is DECIMAL:
        # Decimal spells out an integer of any length, and NaN and Infinity as `json` does.
        number = DECIMAL(value)
        return out.put_bytes(b"NaN" if number.is_nan() else str(number).encode())
    if kind is DATETIME or kind is DATE or kind is TIME or kind is NanoDatetime or kind is NanoTime:
        return put_json(out, value.isoformat(), strict)
    if kind is TIMEDELTA or kind is NanoTimedelta:
        return put_json(out, iso_duration(value), strict)
    return put_json(out, str(value) if is_uuid(value) else plain_form(value), strict, depth)


cdef inline int put_digits(Buffer out, int64_t integer) except -1:
    cdef uint8_t[20] digits
    cdef int start = 20
    cdef uint64_t rest = -<uint64_t>integer if integer < 0 else <uint64_t>integer
    if integer < 0:
        out.put_byte(c"-")
    while rest or start == 20:
        start -= 1
        digits[start] = c"0" + rest % 10
        rest //= 10
    return out.put(&digits[start], 20 - start)


cdef dict JSON_ESCAPES = {
    **{byte: b"\\u%04x" % byte for byte in range(0x20)},
    **{byte: b"\\%c" % letter for byte, letter in zip(b'"\\\b\f\n\r\t', b'"\\bfnrt')},
}


cdef int put_json_string(Buffer out, Span data) except -1:
    cdef const uint8_t* at = data.at
    out.put_byte(c'"')
    while at < data.end:
        if at[0] < 0x20 or at[0] == c'"' or at[0] == c"\\":
            out.put(data.at, at - data.at)
            out.put_bytes(JSON_ESCAPES[at[0]])
            data.at = at + 1
        at += 1
    out.put(data.at, length(data))
    return out.put_byte(c'"')


cdef int put_json_name(Buffer out, name, bint strict, int depth) except -1:
    """An object's names are strings, so any other is given as its JSON, in quotes."""
    cdef size_t start = out.size
    put_json(out, name, strict, depth)
    if out.data[start] == c'"':
        return 0
    unquoted = to_bytes(span(out.data + start, out.size - start))
    out.size = start
    return put_json_string(out, span_of(unquoted))


cdef int expect_distinct_names(dict entries, int depth) except -1:
    """Keys such as 1 and "1" get the same name in JSON, and a reader would keep only one of them."""
    if {type(key) for key in entries} == {int}:
        return 0
    cdef Buffer scratch = Buffer()
    keys = {}
    for key in entries:
        put_json_name(scratch, key, False, deeper(depth))
        if (other := keys.setdefault(scratch.take(), key)) is not key:
            raise PairError(
                f"a dict's keys {brief(other)} and {brief(key)} have one name in JSON;"
                " give it keys that differ as text"
            )
    return 0


cdef inline int close_json(Buffer out, uint8_t bracket) except -1:
    if out.data[out.size - 1] == c",":
        out.size -= 1
    return out.put_byte(bracket)


def set_order(element):
    """Orders a set's elements as keys are ordered, and also orders NaNs and others that are not keys."""
    try:
        order = encode_key(without_nan(element))
    except PairError:
        order = b"\xff"
    return order, encode_value(element)


cdef object without_nan(element, int depth=0):
    if isinstance(element, tuple):
        return tuple([without_nan(inner, deeper(depth)) for inner in element])
    if isinstance(element, (float, DECIMAL)) and DECIMAL(element).is_nan():
        return INFINITY
    return element
