# Holding back what a mapper gives for one record, so that a skipped record leaves no trace.
#
# Pairs are held in their encoded form, since the mapper may change an object after yielding it.

cdef class HeldPairs(PairWriter):
    """Pairs for one sink. Tables, and what outgrows the buffer, wait in a spool."""

    cdef object spool
    cdef bint is_spooled
    cdef object open_target  # It is called for the first pair that is passed on.
    cdef Sink target

    def __cinit__(self, gauge, spool, open_target, *args):
        self.write = spool.write
        self.spool = spool
        self.open_target = open_target
        self.keeps_tables = True
        self.activity = BUFFERING

    cpdef flush(self):
        self.is_spooled = True
        Writer.flush(self)

    @cython.final
    cdef int pass_on(self) except -1:
        if not (self.out.size or self.is_spooled):
            return 0
        if self.target is None:
            self.target = <Sink?>self.open_target()
        if self.is_spooled:
            self.spool.pass_on(self.target)
        cdef Span source = span(self.out.data, self.out.size)
        while length(source):
            key = take_value(&source)
            self.target.take(key, take_value(&source))
        return self.clear()

    @cython.final
    cdef int clear(self) except -1:
        if self.is_spooled:
            self.spool.clear()
        self.out.size, self.is_spooled = 0, False
        return 0


@cython.final
cdef class RecordSink(HeldPairs):
    """Passes on each record's pairs when its mapper has returned. `undo` is for one that raised."""

    cdef list sides
    cdef dict counts
    cdef dict counts_before
    cdef int64_t counter_updates  # the gauge's figure when `counts_before` was copied
    # An error while pairs are being passed on is not the mapper's, and cannot be undone.
    cdef readonly bint is_passing_on

    def __cinit__(self, gauge, spool, open_target, dict counts not None):
        self.sides = []
        self.counts = counts
        self.save_counts()

    def add_side(self, HeldPairs side not None):
        self.sides.append(side)

    cdef int end_record(self) except -1:
        cdef int64_t before = switch_to(BUFFERING)
        self.is_passing_on = True
        self.pass_on()
        for side in self.sides:
            (<HeldPairs>side).pass_on()
        self.is_passing_on = False
        if self.gauge.counter_updates() != self.counter_updates:
            self.save_counts()
        switch_to(before)
        return 0

    cpdef save_counts(self):
        self.counts_before = self.counts.copy()
        self.counter_updates = self.gauge.counter_updates()

    def undo(self):
        self.clear()
        for side in self.sides:
            (<HeldPairs>side).clear()
        self.counts.clear()
        self.counts.update(self.counts_before)
