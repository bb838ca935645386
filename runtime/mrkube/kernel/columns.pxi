# Arrow arrays, encoded value by value as `put_value` would encode the equal Python objects.

cdef enum ColumnKind:
    OF_OBJECTS, OF_NULLS, OF_BOOLS, OF_INTEGERS, OF_REALS, OF_STRINGS, OF_BYTES, OF_DATES, OF_TIMESTAMPS
    OF_LISTS, OF_STRUCTS

cdef dict COLUMN_KINDS = {
    "null": OF_NULLS, "bool": OF_BOOLS, "int64": OF_INTEGERS, "float64": OF_REALS,
    "string": OF_STRINGS, "binary": OF_BYTES, "date32": OF_DATES, "timestamp": OF_TIMESTAMPS,
    "list": OF_LISTS, "struct": OF_STRUCTS,
}

cdef enum:
    # These are `date.min` and `date.max`, in days since 1970.
    FIRST_DAY = -719162
    LAST_DAY = 2932896
    SECONDS_IN_DAY = 86400


@cython.final
cdef class Column:
    """Reads an Arrow array. Its offsets must be valid, since its buffers are read unchecked.

    A list column has one child, which holds only the elements of this column's rows. A struct column
    has a child for each field, with a value for each row. If `array` is None, `children` are the
    column's values as Python objects.
    """

    cdef ColumnKind kind
    cdef object array  # This reference keeps the buffers alive.
    cdef const uint8_t* buffers[3]
    cdef int64_t offset
    cdef int offset_width  # in bytes, or 0 for lists that all have one size
    cdef int64_t size  # the size of a fixed-size list, or a timestamp's ticks per second
    cdef bint is_utc
    cdef list children, names
    cdef Py_ssize_t count

    def __cinit__(
        self, array, kind=None, children=(), names=(), int offset_width=0, int64_t size=0,
        bint is_utc=False,
    ):
        self.children, self.names = list(children), [encode_value(name) for name in names]
        if array is None:
            self.kind, self.count = OF_OBJECTS, len(self.children)
            return
        self.array, self.kind, self.offset, self.count = array, COLUMN_KINDS[kind], array.offset, len(array)
        self.offset_width, self.size, self.is_utc = offset_width, size, is_utc
        for at, buffer in enumerate(array.buffers()[:array.type.num_buffers]):
            self.buffers[<int>at] = <const uint8_t*><size_t>(0 if buffer is None else buffer.address)
        if self.kind == OF_STRINGS and self.count and not is_ascii(self.text_at(0, self.count)):
            array.validate(full=True)  # Its bytes may not be UTF-8.

    cdef inline int put(self, Buffer out, int64_t row, int depth) except -1:
        cdef int64_t at = self.offset + row
        if self.buffers[0] and not bit_at(self.buffers[0], at):
            return out.put_byte(NONE)
        if self.kind == OF_INTEGERS:
            return put_integer(out, <int64_t>word_at(self.buffers[1] + 8 * at))
        if self.kind == OF_STRINGS or self.kind == OF_BYTES:
            return put_string(out, STR if self.kind == OF_STRINGS else BYTES, self.text_at(row))
        return self.put_other(out, row, depth)

    cdef int put_other(self, Buffer out, int64_t row, int depth) except -1:
        cdef int64_t at = self.offset + row, start, element
        cdef Py_ssize_t field
        if self.kind == OF_REALS:
            return put_real(out, real_of(word_at(self.buffers[1] + 8 * at)))
        if self.kind == OF_BOOLS:
            return out.put_byte(TRUE if bit_at(self.buffers[1], at) else FALSE)
        if self.kind == OF_OBJECTS:
            return put_value(out, self.children[row], depth)
        if self.kind == OF_DATES:
            out.put_byte(VALUE_DATE)
            return put_day(out, (<const int32_t*>self.buffers[1])[at])
        if self.kind == OF_TIMESTAMPS:
            return self.put_timestamp(out, <int64_t>word_at(self.buffers[1] + 8 * at))
        if self.kind == OF_LISTS:
            start = self.start_of(self.offset)
            put_count(out, LIST, self.start_of(at + 1) - self.start_of(at))
            for element in range(self.start_of(at) - start, self.start_of(at + 1) - start):
                (<Column>self.children[0]).put(out, element, deeper(depth))
            return 0
        if self.kind == OF_STRUCTS:
            put_count(out, DICT, len(self.names))
            for field in range(len(self.names)):
                out.put_bytes(<bytes>self.names[field])
                (<Column>self.children[field]).put(out, row, deeper(depth))
            return 0
        return out.put_byte(NONE)

    cdef inline Span text_at(self, int64_t row, int64_t rows=1) noexcept:
        cdef int64_t at = self.offset + row
        return Span(self.buffers[2] + self.start_of(at), self.buffers[2] + self.start_of(at + rows))

    cdef bint is_all(self, ColumnKind kind) except -1:
        return self.kind == kind and not self.array.null_count

    cdef inline int64_t start_of(self, int64_t at) noexcept:
        if self.offset_width == 4:
            return (<const int32_t*>self.buffers[1])[at]
        return (<const int64_t*>self.buffers[1])[at] if self.offset_width else at * self.size

    cdef int put_timestamp(self, Buffer out, int64_t ticks) except -1:
        cdef int64_t seconds = floor_divide(ticks, self.size)
        cdef int64_t nanoseconds = (ticks - seconds * self.size) * (1_000_000_000 // self.size)
        cdef int64_t day = floor_divide(seconds, SECONDS_IN_DAY)
        if nanoseconds % 1000:
            put_count(out, NANOSECONDS, nanoseconds % 1000)
        out.put_byte(VALUE_DATETIME)
        put_day(out, day)
        seconds -= day * SECONDS_IN_DAY
        out.put_fixed(seconds // 3600 << 16 | seconds // 60 % 60 << 8 | seconds % 60, 3)
        out.put_fixed(nanoseconds // 1000 << 8, 4)  # The last byte is `datetime.fold`, which is 0.
        return put_integer(out, 0) if self.is_utc else out.put_byte(NONE)


cdef inline bint bit_at(const uint8_t* bits, int64_t at) noexcept:
    return bits[at >> 3] >> (at & 7) & 1


cdef inline int64_t floor_divide(int64_t number, int64_t positive) noexcept:
    return number // positive - (number % positive < 0)


cdef int put_day(Buffer out, int64_t day) except -1:
    """Writes a count of days since 1970 as a year, month and day.

    Years start in March here, so that a leap day comes last. The calendar repeats every 400 years.
    """
    if not FIRST_DAY <= day <= LAST_DAY:
        raise OverflowError("a date is outside the years 1 to 9999")
    day += 719468  # since 1 March of the year 0
    cdef int64_t cycle = day // 146097
    day %= 146097
    cdef int64_t year = (day - day // 1460 + day // 36524 - day // 146096) // 365
    day -= 365 * year + year // 4 - year // 100
    cdef int64_t month = (5 * day + 2) // 153
    day -= (153 * month + 2) // 5
    year += 400 * cycle + (month >= 10)
    return out.put_fixed(year << 16 | ((month + 2) % 12 + 1) << 8 | (day + 1), 4)
