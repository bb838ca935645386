# Compact JSON for every type that a pair can hold. Text stays UTF-8, and is not escaped to ASCII.

cdef int put_json(Buffer out, value, int depth=0) except -1:
    cdef Span data
    cdef int64_t small
    kind = type(value)
    if as_int64(value, &small):
        return put_digits(out, small)
    if kind is str:
        owner = output_utf8(<str>value, &data)
        return put_json_string(out, data)
    if kind is float:
        return put_json_float(out, value)
    if kind is tuple or kind is list or kind is set:
        out.put_byte(c"[")
        for element in sorted(value, key=set_order) if kind is set else value:
            put_json(out, element, deeper(depth))
            out.put_byte(c",")
        return close_json(out, c"]")
    if kind is dict:
        out.put_byte(c"{")
        for name, element in (<dict>value).items():
            put_json_name(out, name, deeper(depth))
            out.put_byte(c":")
            put_json(out, element, deeper(depth))
            out.put_byte(c",")
        return close_json(out, c"}")
    if value is None:
        return out.put_bytes(b"null")
    if kind is bool:
        return out.put_bytes(b"true" if value is True else b"false")
    if kind is bytes:
        return put_json_string(out, span_of(<bytes>value))
    if kind is int or kind is DECIMAL:
        # Decimal spells out an integer of any length, where str() has a limit.
        return out.put_bytes(str(DECIMAL(value)).encode())
    if kind is DATE or kind is DATETIME:
        return put_json(out, value.isoformat())
    return put_json(out, supported_form(value), depth)


cdef inline object output_utf8(str text, Span* data):
    # Bytes that were read with surrogateescape leave as they came.
    try:
        return utf8(text, data, "surrogateescape")
    except UnicodeEncodeError as error:
        raise PairError(
            f"a string holds the lone surrogate {text[error.start]!a}, which UTF-8 cannot write"
        ) from None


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


cdef int put_json_float(Buffer out, value) except -1:
    if isfinite(PyFloat_AS_DOUBLE(value)):
        return out.put_bytes(repr(value).encode())
    return out.put_bytes(str(DECIMAL(value)).encode())  # NaN and Infinity, as `json` spells them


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


cdef int put_json_name(Buffer out, name, int depth) except -1:
    """An object's names are strings, so any other is given as its JSON, in quotes."""
    cdef size_t start = out.size
    put_json(out, name, depth)
    if out.data[start] == c'"':
        return 0
    unquoted = to_bytes(span(out.data + start, out.size - start))
    out.size = start
    return put_json_string(out, span_of(unquoted))


cdef inline int close_json(Buffer out, uint8_t bracket) except -1:
    if out.data[out.size - 1] == c",":
        out.size -= 1
    return out.put_byte(bracket)


def set_order(element):
    """The keys' order, extended to the Decimals and NaNs that a set may hold as well."""
    return encode_key(nearest_key(element)), encode_value(element)


cdef object nearest_key(element, int depth=0):
    if isinstance(element, tuple):
        return tuple([nearest_key(inner, deeper(depth)) for inner in element])
    if isinstance(element, (float, DECIMAL)):
        return INFINITY if DECIMAL(element).is_nan() else float(element)
    return element
