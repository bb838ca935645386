# Where the rows of a CSV file start, as Python's `csv` would find, without making their fields.

cdef enum CsvState:
    ROW_START  # after an LF
    FIELD_START
    UNQUOTED
    QUOTED
    CLOSED  # after a quote within quotes, which either ends them or is the first of two


@cython.final
cdef class RowScanner:
    """Goes through a file block by block, from the start of a line. Without quotes, `quote` is -1."""

    cdef int delimiter, quote
    cdef bint skips_initial_space
    cdef readonly CsvState state
    cdef readonly bint is_valid  # whether each closing quote has been at the end of its field
    cdef readonly bint has_ended_row

    def __cinit__(self, int delimiter, int quote, bint skips_initial_space, bint in_quotes=False):
        self.delimiter, self.quote, self.skips_initial_space = delimiter, quote, skips_initial_space
        self.state = QUOTED if in_quotes else ROW_START
        self.is_valid = True

    def scan(self, bytes block not None, Py_ssize_t first):
        """Stops at the first row that starts after an LF at `first` or later, and returns where.

        If the block has none, it returns -1.
        """
        cdef Span rest = span_of(block)
        cdef const uint8_t* start = rest.at
        cdef const uint8_t* goal = start + max(0, min(first, len(block)))
        while self.state != ROW_START or rest.at - start < first:
            if self.state == QUOTED:
                rest.at = self.next_quote(rest)
            elif self.state == ROW_START:
                rest.at = after_last_lf(Span(rest.at, self.next_quote(Span(rest.at, goal))))
                if rest.at - start >= first:
                    break
            if not length(rest):
                return -1
            self.step(take_byte(&rest))
            while length(rest) and self.state != ROW_START and self.state != QUOTED:
                self.step(take_byte(&rest))
        return rest.at - start

    cdef inline const uint8_t* next_quote(self, Span text) noexcept:
        cdef const void* found = memchr(text.at, self.quote, length(text)) if self.quote >= 0 else NULL
        return <const uint8_t*>found if found else text.end

    cdef inline void step(self, uint8_t byte) noexcept:
        if self.state == QUOTED:
            self.state = CLOSED if byte == self.quote else QUOTED
        elif byte == self.quote:
            self.state = UNQUOTED if self.state == UNQUOTED else QUOTED
        elif byte == c"\n":
            self.state, self.has_ended_row = ROW_START, True
        elif byte == self.delimiter or byte == c"\r":
            self.state = FIELD_START
        elif byte == c" " and self.skips_initial_space and self.state <= FIELD_START:
            self.state = FIELD_START
        else:
            self.is_valid &= self.state != CLOSED
            self.state = UNQUOTED


cdef inline const uint8_t* after_last_lf(Span text) noexcept:
    """Returns the position after the text's last LF, or its start if it has none."""
    while length(text) and (text.end - 1)[0] != c"\n":
        text.end -= 1
    return text.end
