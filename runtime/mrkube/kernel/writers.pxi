# Sinks that write pairs as the bytes of a part.

cdef class Writer(Sink):
    cdef object write
    cdef Buffer out
    cdef public size_t block_bytes  # The buffer is flushed once it holds this many bytes.

    def __cinit__(self, gauge, write, *args):
        self.write = write
        self.block_bytes = CHUNK
        self.out = Buffer()

    cdef int add(self, key, value) except -1:
        self.put_pair(key, value)
        if self.out.size >= self.block_bytes:
            self.flush()
        return 0

    cdef int add_encoded(self, Span key, Span value) except -1:
        cdef size_t start = self.out.size
        if not self.put_encoded(key, value):
            self.out.size = start
            return self.add(read_value(key), read_value(value))
        if self.out.size >= self.block_bytes:
            self.flush()
        return 0

    cdef int put_pair(self, key, value) except -1:
        raise NotImplementedError

    cdef bint put_encoded(self, Span key, Span value) except -1:
        """Returns False if the pair must be decoded, even if only to say what is wrong with it."""
        return False

    cpdef flush(self):
        if self.out.size:
            self.write(self.out.take())


@cython.final
cdef class TextWriter(Writer):
    """Writes a line for each pair. It refuses a line break in a pair, or the separator in a key."""

    cdef bytes separator

    def __cinit__(self, gauge, write, bytes separator not None):
        if not separator:
            raise ValueError("the separator is empty")
        self.separator = separator

    cdef int put_pair(self, key, value) except -1:
        cdef Buffer out = self.out
        cdef size_t start = out.size
        if key is not None and put_field(out, key) == MISSING:
            self.none_keys += 1
            key = None
        cdef size_t key_end = out.size
        if key is not None and value is not None:
            out.put_bytes(self.separator)
        cdef size_t value_at = out.size
        if value is not None and put_field(out, value) == MISSING:
            self.none_values += 1
            out.size = value_at = key_end
        if value_at > key_end and self.separates_early(span(out.data + start, value_at - start)):
            raise PairError(
                f"the key {brief(key)} holds the separator {self.separator.decode()!r};"
                " choose another output.separator, or the output.format jsonl"
            )
        if self.breaks_line(start):
            raise PairError(
                f"the pair {brief((key, value))} holds a line break, which text output cannot;"
                " remove it, or use the output.format jsonl"
            )
        return out.put_byte(c"\n")

    cdef bint put_encoded(self, Span key, Span value) except -1:
        cdef Buffer out = self.out
        cdef size_t start = out.size
        if tag_of(key) != NONE:
            if not put_encoded_field(out, key):
                return False
            if tag_of(value) != NONE:
                out.put_bytes(self.separator)
                if self.separates_early(span(out.data + start, out.size - start)):
                    return False
        if (tag_of(value) != NONE and not put_encoded_field(out, value)) or self.breaks_line(start):
            return False
        out.put_byte(c"\n")
        return True

    cdef inline bint breaks_line(self, size_t start) noexcept:
        cdef Span line = Span(self.out.data + start, self.out.data + self.out.size)
        return length(line) and (memchr(line.at, c"\n", length(line)) or (line.end - 1)[0] == c"\r")

    cdef inline bint separates_early(self, Span key_and_separator) noexcept:
        cdef Span separator = span_of(self.separator)
        cdef const uint8_t* at = key_and_separator.at
        cdef const uint8_t* key_end = key_and_separator.end - length(separator)
        while True:
            at = <uint8_t*>memchr(at, separator.at[0], key_end - at)
            if at == NULL or memcmp(at, separator.at, length(separator)) == 0:
                return at != NULL
            at += 1


cdef enum:
    MISSING = 1  # what `put_field` returns for a value such as `pandas.NaT`, which stands for None


cdef inline int put_field(Buffer out, field) except -1:
    if type(field) is str and PyUnicode_IS_COMPACT_ASCII(field):
        return out.put(PyUnicode_1BYTE_DATA(field), PyUnicode_GET_LENGTH(field))
    return put_other_field(out, field)


cdef int put_other_field(Buffer out, field) except -1:
    cdef Span data
    cdef int64_t small
    if as_int64(field, &small):
        return put_digits(out, small)
    if type(field) is str:
        owner = output_utf8(<str>field, &data)
        return out.put(data.at, length(data))
    if type(field) is bytes:
        return out.put_bytes(<bytes>field)
    if type(field) in PLAIN or is_uuid(field):
        return put_json(out, field, False)
    plain = plain_form(field)
    return MISSING if plain is None else put_field(out, plain)


cdef inline object output_utf8(str text, Span* data):
    # Bytes that were read with surrogateescape are written back unchanged.
    try:
        return utf8(text, data, "surrogateescape")
    except UnicodeEncodeError as error:
        raise PairError(
            f"the string {brief(text)} holds the lone surrogate {text[error.start]!a}, which UTF-8"
            " cannot write; set output.format to jsonl, or yield text.encode(errors='replace').decode()"
        ) from None


@cython.final
cdef class JsonLinesWriter(Writer):
    """An object with `key` and `value` for each pair or, where the key is None, the value alone."""

    cdef bint strict

    def __cinit__(self, gauge, write, bint strict=True):
        self.strict = strict

    cdef int put_pair(self, key, value) except -1:
        if key is None:
            put_json(self.out, value, self.strict)
            return self.out.put_byte(c"\n")
        cdef size_t start = self.out.size
        self.out.put_bytes(b'{"key":')
        cdef size_t key_at = self.out.size
        put_json(self.out, key, self.strict)
        if self.out.data[key_at] == c"n":  # null, for a value such as `pandas.NaT`
            self.out.size = start
            self.none_keys += 1
            return self.put_pair(None, value)
        self.out.put_bytes(b',"value":')
        put_json(self.out, value, self.strict)
        return self.out.put_bytes(b"}\n")

    cdef bint put_encoded(self, Span key, Span value) except -1:
        cdef bint has_key = tag_of(key) != NONE
        if has_key:
            self.out.put_bytes(b'{"key":')
            if not put_encoded_json(self.out, &key, 0):
                return False
            self.out.put_bytes(b',"value":')
        if not put_encoded_json(self.out, &value, 0):
            return False
        self.out.put_bytes(b"}\n" if has_key else b"\n")
        return True


@cython.final
cdef class FrameWriter(Writer):
    """Writes the key and then the value, each prefixed by its length in four big-endian bytes."""

    cdef int put_pair(self, key, value) except -1:
        self.put_frame(key)
        return self.put_frame(value)

    cdef int put_frame(self, field) except -1:
        if not isinstance(field, (str, bytes, bytearray)):
            raise PairError(
                f"frames hold bytes or str, and {brief(field)} is {type_name(field)};"
                " encode it, or set output.format to jsonl"
            )
        cdef size_t start = self.out.size
        self.out.put_fixed(0, 4)
        put_field(self.out, field)
        cdef uint64_t size = big_endian(self.out.size - start - 4)
        memcpy(self.out.data + start, <uint8_t*>&size + 4, 4)
        return 0


cdef class PairWriter(Writer):
    """Pairs for the next step, in blocks that `decode_pairs` reads."""

    cdef public bint keeps_tables  # whether a table becomes a block of its own, with its types

    cdef int put_pair(self, key, value) except -1:
        put_value(self.out, key)
        return put_value(self.out, value)

    cdef bint put_encoded(self, Span key, Span value) except -1:
        self.out.put(key.at, length(key))
        self.out.put(value.at, length(value))
        return True

    def put_block(self, bytes block not None, uint64_t pairs, uint64_t none_keys, uint64_t none_values):
        self.flush()
        self.write(block)
        self.pairs += pairs
        self.none_keys += none_keys
        self.none_values += none_values
        self.gauge.beat()


cdef extern from "Python.h":
    bint PyGC_Disable()  # It returns whether garbage collection was enabled.
    bint PyGC_Enable()


def decode_pairs(bytes block not None):
    cdef Span source = span_of(block)
    cdef list pairs = []
    # None of the new objects is garbage, yet the garbage collector would scan them repeatedly.
    cdef bint was_collecting = PyGC_Disable()
    try:
        while length(source):
            key = take_value(&source)
            pairs.append((key, take_value(&source)))
    finally:
        if was_collecting:
            PyGC_Enable()
    return pairs
