# Lines from and for a streaming step's programs. A block is whole lines, each with its LF.
#
# In the shuffle, a line's key is bytes or, with `sortBy`, a tuple of its order and those bytes.
# Its value is bytes, or None if the line had no separator.

@cython.final
cdef class KeyRange:
    """One -k option of `sort`. Fields and bytes count from 1. A last field or byte of 0 is the end."""

    cdef size_t first_field, first_byte, last_field, last_byte
    cdef bint numeric, reverse

    def __cinit__(self, first_field, first_byte, last_field, last_byte, numeric, reverse):
        self.first_field, self.first_byte = first_field, first_byte
        self.last_field, self.last_byte = last_field, last_byte
        self.numeric, self.reverse = numeric, reverse

    cdef Span within(self, Span key, Span separator) noexcept:
        cdef Span rest = after_fields(key, separator, self.first_field - 1)
        cdef const uint8_t* start = rest.at + min(self.first_byte - 1, length(rest))
        cdef const uint8_t* end = key.end
        if self.last_field:
            rest = after_fields(key, separator, self.last_field - 1)
            end = rest.at + min(self.last_byte, length(rest)) if self.last_byte else find(rest, separator)
        return span(start, max(0, end - start))


@cython.final
cdef class KeyFields:
    """Where a line's key ends, and which parts of the key decide its partition and its order."""

    cdef bytes separator, field_separator
    cdef size_t count
    cdef tuple partition_by, sort_by
    cdef Buffer scratch

    def __cinit__(
        self, bytes separator not None, size_t count, bytes field_separator not None,
        tuple partition_by not None, tuple sort_by not None,
    ):
        if not (separator and field_separator and count):
            raise ValueError("a key needs a field, and separators that are not empty")
        self.separator, self.count, self.field_separator = separator, count, field_separator
        self.partition_by, self.sort_by = partition_by, sort_by
        self.scratch = Buffer()

    def shuffle_lines(self, Sink sink not None, bytes block not None):
        cdef Span rest = span_of(block), separator = span_of(self.separator), line, key
        while length(rest):
            line = take_line(&rest)
            key = Span(line.at, find(after_fields(line, separator, self.count - 1), separator))
            sink.take(
                (self.order(key), to_bytes(key)) if self.sort_by else to_bytes(key),
                to_bytes(Span(key.end + length(separator), line.end)) if key.end < line.end else None,
            )

    def partition(self, uint32_t partitions, key):
        cdef KeyRange fields
        cdef Span part
        cdef bytes text = key_text(key)
        for fields in self.partition_by:
            part = fields.within(span_of(text), span_of(self.field_separator))
            self.scratch.put(part.at, length(part))
        text = self.scratch.take()
        put_key(self.scratch, text)
        text = self.scratch.take()
        return partition_hash(span_of(text)) % partitions

    cdef bytes order(self, Span key):
        """Bytes that compare as `sort` would compare the keys."""
        cdef KeyRange fields
        cdef Buffer out = self.scratch
        cdef size_t start
        for fields in self.sort_by:
            start = out.size
            if fields.numeric:
                put_number_order(out, fields.within(key, span_of(self.field_separator)))
            else:
                put_key_string(out, KEY_BYTES, fields.within(key, span_of(self.field_separator)))
            if fields.reverse:
                invert(out.data + start, out.size - start)
        return out.take()


cdef int put_number_order(Buffer out, Span text) except -1:
    """Writes bytes that order texts as `sort -n` does: by their leading decimal number, or else 0."""
    while length(text) and text.at[0] in b" \t":
        text.at += 1
    cdef bint negative = take_if(&text, c"-")
    while take_if(&text, c"0"):
        pass
    cdef Span whole = take_digits(&text)
    cdef Span fraction = take_digits(&text) if take_if(&text, c".") else span(text.at, 0)
    while length(fraction) and (fraction.end - 1)[0] == c"0":
        fraction.end -= 1
    cdef size_t start = out.size
    out.put_fixed(0x80000000U | length(whole), 4)  # The high bit sorts it above negative numbers.
    out.put(whole.at, length(whole))
    out.put(fraction.at, length(fraction))
    out.put_byte(END)
    if negative and length(whole) + length(fraction):
        invert(out.data + start, out.size - start)
    return 0


def split_lines(str text not None):
    """The lines that end in the text, without their LF or CRLF. `str.split` is slower."""
    cdef list lines = []
    cdef Py_ssize_t end, start = 0
    while (end := PyUnicode_FindChar(text, "\n", start, len(text), 1)) >= 0:
        lines.append(PyUnicode_Substring(text, start, end - (end > start and text[end - 1] == "\r")))
        start = end + 1
    return lines


def count_lines(bytes block not None, int first_byte=-1):
    """Counts the lines that end in the block and, if `first_byte` is given, start with it."""
    cdef Span rest = span_of(block)
    cdef const uint8_t* end
    cdef size_t count = 0
    while (end := <const uint8_t*>memchr(rest.at, c"\n", length(rest))):
        count += first_byte < 0 or rest.at[0] == first_byte
        rest.at = end + 1
    return count


def pack_lines(bytes block not None, size_t count):
    """Returns the offsets and data of an Arrow array of the first `count` lines, without their LFs."""
    if len(block) >= MAX_BUFFER or count > <size_t>len(block):
        raise ValueError("the block has no such lines")
    cdef bytes offsets = PyBytes_FromStringAndSize(NULL, 4 * (count + 1))
    cdef bytes data = PyBytes_FromStringAndSize(NULL, len(block))
    cdef int32_t* starts = <int32_t*>PyBytes_AS_STRING(offsets)
    cdef Span rest = span_of(block)
    cdef const uint8_t* end
    cdef size_t line
    starts[0] = 0
    for line in range(count):
        if not (end := <const uint8_t*>memchr(rest.at, c"\n", length(rest))):
            raise ValueError("the block has no such lines")
        memcpy(PyBytes_AS_STRING(data) + starts[line], rest.at, end - rest.at)
        starts[line + 1] = starts[line] + (end - rest.at)
        rest.at = end + 1
    return offsets, data


def write_lines(Sink sink not None, bytes block not None):
    """Gives a part's sink each line as two strings, split at the first tab."""
    cdef Span rest = span_of(block), tab = span_of(b"\t"), line
    cdef const uint8_t* key_end
    cdef bint verbatim = isinstance(sink, TextWriter) and (<TextWriter>sink).separator == b"\t"
    no_value = "" if isinstance(sink, FrameWriter) else None
    while length(rest):
        line = take_line(&rest)
        key_end = find(line, tab)
        if verbatim:
            sink.pairs += 1
            sink.none_values += key_end == line.end
        else:
            value = escaped_str(Span(key_end + 1, line.end)) if key_end < line.end else no_value
            sink.take(escaped_str(Span(line.at, key_end)), value)
    if verbatim:
        (<Writer>sink).out.put_bytes(block)
        if (<Writer>sink).out.size >= CHUNK:
            (<Writer>sink).flush()


def next_lines(Groups groups not None):
    """The next block for a combiner or a reducer. After the last, it is empty."""
    cdef Buffer out = Buffer()
    while out.size < CHUNK and (groups.has_value() or groups.next_key()):
        out.put_bytes(key_text(groups.key))
        value = groups.next_value()
        if value is not None:
            out.put_byte(c"\t")
            out.put_bytes(line_part(value))
        out.put_byte(c"\n")
    return out.take()


def pairs_as_lines(list pairs not None):
    """An earlier step's pairs, as a block for a mapper."""
    cdef Buffer out = Buffer()
    cdef size_t start
    for key, value in pairs:
        start = out.size
        if key is not None:
            put_field(out, key)
        if key is not None and value is not None:
            out.put_byte(c"\t")
        if value is not None:
            put_field(out, value)
        if out.size > start and memchr(out.data + start, c"\n", out.size - start):
            raise PairError(
                f"the pair {brief((key, value))} holds a line break, which a line cannot;"
                " have the step before remove it, or yield the text inside a list"
            )
        out.put_byte(c"\n")
    return out.take()


cdef inline bytes key_text(key):
    return line_part(key[1] if type(key) is tuple and len(key) == 2 else key)


cdef inline bytes line_part(part):
    if type(part) is not bytes:
        raise CorruptData("a pair is no line")
    return <bytes>part


cdef inline str escaped_str(Span data):
    return PyUnicode_DecodeUTF8(<char*>data.at, length(data), "surrogateescape")


cdef inline const uint8_t* find(Span text, Span separator) noexcept:
    """Where the first separator starts, or else the text's end."""
    while length(text) >= length(separator):
        text.at = <uint8_t*>memchr(text.at, separator.at[0], length(text) - length(separator) + 1)
        if text.at == NULL:
            break
        if length(separator) == 1 or memcmp(text.at, separator.at, length(separator)) == 0:
            return text.at
        text.at += 1
    return text.end


cdef inline Span after_fields(Span text, Span separator, size_t count) noexcept:
    while count and length(text):
        text.at = find(text, separator)
        text.at += min(length(separator), length(text))
        count -= 1
    return text


cdef inline Span take_line(Span* source) noexcept:
    cdef Span line = Span(source.at, find(source[0], span(<const uint8_t*>b"\n", 1)))
    source.at = line.end + (line.end < source.end)
    return line


cdef inline Span take_digits(Span* source) noexcept:
    cdef const uint8_t* start = source.at
    while length(source[0]) and c"0" <= source.at[0] <= c"9":
        source.at += 1
    return Span(start, source.at)
