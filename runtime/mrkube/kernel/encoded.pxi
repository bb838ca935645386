# Pairs that stay as `put_value` encodes them, so that they need never be Python's objects.
#
# These functions handle only the commonest types, and return False for others. The caller then
# decodes the pair and takes the general path. Both paths must give the same bytes.

cdef inline int tag_of(Span value) noexcept:
    return value.at[0] if length(value) else -1


cdef inline bint put_encoded_key(Buffer out, Span value) except -1:
    cdef int tag = take_byte(&value)
    cdef Span text
    cdef uint8_t* at
    if tag == STR or tag == BYTES:
        text = take_sized(&value)
        tag = KEY_STR if tag == STR else KEY_BYTES
        if needs_escapes(text):
            put_key_string(out, tag, text)
            return True
        at = out.reserve(length(text) + 2)
        at[0] = tag
        copy(at + 1, text.at, length(text))
        at[1 + length(text)] = END
        out.size += length(text) + 2
    elif tag == INTEGER:
        out.size += write_key_integer(out.reserve(9), take_integer(&value))
        out.put_byte(END)
    else:
        return False
    return True


cdef inline bint needs_escapes(Span text) noexcept:
    cdef uint64_t word, found
    if length(text) < 8:
        word = first_word(text.at, length(text)) | TWOS >> (8 * length(text))
    else:
        word = word_at(text.end - 8)
    found = (word - TWOS) & ~word  # A byte below 2 borrows, which sets its high bit.
    while length(text) > 8:
        word = word_at(text.at)
        found |= (word - TWOS) & ~word
        text.at += 8
    return found & HIGH_BITS != 0


cdef inline bint put_key_as_value(Buffer out, Span* key) except -1:
    """Re-encodes a string key as a value, and advances `key` past it."""
    if not length(key[0]) or key.at[0] != KEY_STR:
        return False
    cdef Span text = Span(key.at + 1, <uint8_t*>memchr(key.at, END, length(key[0])))
    if text.end == NULL or needs_escapes(text):
        return False
    put_string(out, STR, text)
    key.at = text.end + 1
    return True


cdef inline bint may_have_surrogates(Span text) noexcept:
    return not is_ascii(text) and memchr(text.at, 0xED, length(text)) != NULL


cdef inline bint put_encoded_field(Buffer out, Span value) except -1:
    """Writes what `put_field` would write for the decoded value."""
    cdef int tag = tag_of(value)
    cdef Span text
    if tag != STR and tag != BYTES:
        return put_encoded_json(out, &value, 0)
    value.at += 1
    text = take_sized(&value)
    out.put(text.at, length(text))
    return tag == BYTES or not may_have_surrogates(text)


cdef bint put_encoded_json(Buffer out, Span* source, int depth) except -1:
    cdef int tag = take_byte(source)
    cdef uint64_t _
    cdef Span text
    if tag == INTEGER:
        put_digits(out, take_integer(source))
    elif tag == STR:
        text = take_sized(source)
        put_json_string(out, text)
        return not may_have_surrogates(text)
    elif tag == REAL:
        return put_finite(out, real_of(take_fixed(source, 8)))
    elif tag == NONE or tag == FALSE or tag == TRUE:
        out.put_bytes(b"null" if tag == NONE else b"true" if tag == TRUE else b"false")
    elif tag == LIST or tag == TUPLE or tag == DICT:
        out.put_byte(c"{" if tag == DICT else c"[")
        for _ in range(take_varint(source)):
            if tag == DICT:
                if tag_of(source[0]) != STR or not put_encoded_json(out, source, depth):
                    return False
                out.put_byte(c":")
            if not put_encoded_json(out, source, deeper_in_data(depth)):
                return False
            out.put_byte(c",")
        close_json(out, c"}" if tag == DICT else c"]")
    else:
        return False
    return True


cdef bint put_finite(Buffer out, double real) except -1:
    """Writes a float as `repr` would. Returns False for NaN and the infinities."""
    if not isfinite(real):
        return False
    cdef char* text = PyOS_double_to_string(real, c"r", 0, Py_DTSF_ADD_DOT_0, NULL)
    try:
        out.put(text, strlen(text))
    finally:
        PyMem_Free(text)
    return True
