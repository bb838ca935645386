# The reduce side of the shuffle: each key of a merge, with an iterator over its values.

@cython.final
cdef class Groups:
    cdef Merger merger
    cdef Gauge gauge
    cdef bint descending
    cdef Buffer encoded  # the current key, as the runs have it
    cdef Buffer uninverted  # the current key with a descending sort's inversion undone
    cdef bint open  # whether the current key may have more values
    cdef bint busy
    cdef uint64_t generation  # This changes with each key, so that a stale `Values` can be detected.
    cdef object decoded_key
    cdef Buffer plain_key  # the current key as a value, unless it has been decoded
    cdef Buffer total
    cdef readonly uint64_t keys
    cdef readonly uint64_t values
    cdef readonly set restarted_in  # the code that has begun a pass over values that were used up
    cdef readonly bint has_resumed  # whether a pass has gone on where an earlier one had stopped
    cdef uint64_t values_before_key
    cdef object watcher
    cdef uint64_t heavy_threshold

    def __cinit__(self, Gauge gauge not None, Merger merger not None, bint descending=False):
        self.gauge = gauge
        self.merger = merger
        self.descending = descending
        self.encoded = Buffer()
        self.uninverted = Buffer()
        self.plain_key = Buffer()
        self.total = Buffer()
        self.heavy_threshold = <uint64_t>-1
        self.restarted_in = set()

    @property
    def key(self):
        return self.current_key()

    def watch(self, watcher, uint64_t more_than):
        """Calls `watcher(key, values)` after each key that has more than `more_than` values.

        The watcher returns the threshold for the keys that follow.
        """
        self.watcher, self.heavy_threshold = watcher, more_than

    def reduce(self, reducer, Sink sink not None):
        """Gives the sink all of `reducer(key, values)` for each key. A reducer of None copies pairs."""
        cdef int64_t before = switch_to(SHUFFLE)
        while self.next_key(reducer is None):
            if reducer is None:
                while self.has_value():
                    self.pass_on(self.next_encoded(), sink)
            else:
                switch_to(REDUCER)
                sink.take_all(reducer(self.decoded_key, self.current_values()))
                switch_to(SHUFFLE)
        switch_to(before)

    def fold(self, name, Sink sink not None):
        """Finishes the fold that collectors began."""
        cdef int64_t before = switch_to(SHUFFLE)
        cdef Fold fold = FOLDS[name]
        cdef Span first
        while self.next_key(True):
            first = self.next_encoded()
            self.total.size = 0
            self.total.put(first.at, length(first))
            if fold == FIRST or self.fold_numbers(fold, sink):
                self.pass_on(span(self.total.data, self.total.size), sink)
        switch_to(before)

    cdef bint fold_numbers(self, Fold fold, Sink sink) except -1:
        """Folds the key's remaining values into `self.total`.

        If that needs Python objects, it gives the result to the sink itself, and returns False.
        """
        cdef Group group
        cdef Content number
        cdef ContentKind kind
        cdef Span value
        group.holds = as_encoded_number(span(self.total.data, self.total.size), &group.content)
        while self.has_value():
            value = self.next_encoded()
            kind = as_encoded_number(value, &number)
            if group.holds == NOTHING or kind == NOTHING or not fold_in_place(fold, &group, kind, number):
                total = fold_next(fold, read_value(span(self.total.data, self.total.size)), read_value(value))
                while self.has_value():
                    total = fold_next(fold, total, self.next_value())
                sink.take(self.current_key(), total)
                return False
            self.total.size = 0
            put_number(self.total, &group)
        return True

    cdef inline int pass_on(self, Span value, Sink sink) except -1:
        if self.plain_key.size:
            return sink.take_encoded(span(self.plain_key.data, self.plain_key.size), value)
        return sink.take(self.decoded_key, read_value(value))

    cdef inline object current_key(self):
        if self.plain_key.size:
            return read_value(span(self.plain_key.data, self.plain_key.size))
        return self.decoded_key

    def combine(self, combiner, Sink sink not None):
        """Like `reduce`, for a function that must keep the key."""
        cdef SameKey same_key = SameKey(self.gauge)
        same_key.sink, same_key.activity = sink, SHUFFLE
        cdef int64_t before = switch_to(SHUFFLE)
        while self.next_key():
            same_key.key = self.decoded_key
            switch_to(COMBINER)
            same_key.take_all(combiner(self.decoded_key, self.current_values()))
            switch_to(SHUFFLE)
        switch_to(before)

    cdef inline Values current_values(self):
        cdef Values values = Values.__new__(Values)
        values.groups = self
        values.generation = self.generation
        return values

    cdef inline int expect_idle(self) except -1:
        # Decoding can run Python, and so let in a thread that would move the bytes being decoded.
        if self.busy:
            raise RuntimeError("two threads are reading values at once; give them list(values)")
        return 0

    cdef bint next_key(self, bint may_stay_encoded=False) except -1:
        self.expect_idle()
        self.generation += 1  # From here on, the previous key's iterator raises an error.
        while self.has_value():
            self.merger.next_value()
            self.values += 1
        cdef uint64_t value_count = self.values - self.values_before_key
        self.values_before_key = self.values
        if value_count > self.heavy_threshold:
            self.heavy_threshold = self.watcher(self.current_key(), value_count)
        if self.merger.live == 0:
            return False
        cdef Span stored = self.merger.heap[0].key
        cdef Span rest = stored
        if self.descending:
            self.uninverted.size = 0
            self.uninverted.put(stored.at, length(stored))
            invert(self.uninverted.data, length(stored))
            rest = span(self.uninverted.data, length(stored))
        self.plain_key.size = 0
        cdef bint has_original = self.merger.heap[0].has_original
        if not may_stay_encoded or has_original or not put_key_as_value(self.plain_key, &rest):
            self.decoded_key = take_key(&rest)
            if may_stay_encoded and not has_original and type(self.decoded_key) is int:
                put_value(self.plain_key, self.decoded_key)
        take_if(&rest, END)  # The collector writes END after an extensible key.
        # Whatever follows the key is there to order its values.
        self.encoded.size = 0
        self.encoded.put(stored.at, length(stored) - length(rest))
        if has_original:
            self.decoded_key = read_value(self.merger.next_value())
        self.open = True
        self.keys += 1
        return True

    cdef inline bint has_value(self) except -1:
        if self.open and self.merger.heap[0].values_left == 0:
            self.open = False  # It stays False if the next line raises an error.
            self.merger.next_group()
            self.open = self.merger.live > 0 and starts_with(
                self.merger.heap[0].key, span(self.encoded.data, self.encoded.size)
            )
            if self.open and self.merger.heap[0].has_original:
                self.merger.next_value()
        return self.open

    cdef inline Span next_encoded(self) except *:
        """The span that it returns is valid until the merger is used again."""
        self.values += 1
        self.gauge.beat()
        return self.merger.next_value()

    cdef inline object next_value(self):
        self.busy = True
        try:
            return read_value(self.next_encoded())
        finally:
            self.busy = False


@cython.final
@cython.freelist(4)
cdef class Values:
    """A key's values: one pass, and only until the reducer has finished with the key."""

    cdef Groups groups
    cdef uint64_t generation
    cdef bint finished
    cdef uint64_t passes
    cdef bint is_joined
    cdef tuple put_back  # a tagged value that is to come next
    cdef tuple first_site

    def __init__(self):
        raise TypeError("only the kernel makes these")

    def last_source(self, tuple first):
        """Makes this the iterator over a join's last source, which strips tags and starts at `first`."""
        self.is_joined, self.put_back, self.passes = True, first, 0
        return self

    def __iter__(self):
        if not self.passes or self.groups is None:
            if self.is_joined:
                self.first_site = site_of(sys._getframe())
        elif not self.finished:
            self.groups.has_resumed = True
        else:
            site = code, offset = site_of(sys._getframe())
            # One `for` has taken all the values, and now expects them again.
            if self.passes == 1 and site == self.first_site and code.co_code[offset] == GET_ITER:
                raise PairError(
                    "it went through the last source's values a second time, and they are good for"
                    " one pass; make that the outer loop, or make a list of them first"
                )
            self.groups.restarted_in.add(code)
        self.passes += 1
        return self

    def __next__(self):
        if self.put_back is not None:
            value, self.put_back = self.put_back[1], None
            return value
        if self.finished or self.groups is None:
            raise StopIteration
        if self.generation != self.groups.generation:
            raise RuntimeError("the values of an earlier key are gone; keep list(values) instead")
        self.groups.expect_idle()
        cdef int64_t before = switch_to(SHUFFLE)
        if self.groups.has_value():
            value = self.groups.next_value()
            switch_to(before)
            return value[1] if self.is_joined else value
        switch_to(before)
        self.finished = True
        raise StopIteration


cdef int GET_ITER = opmap["GET_ITER"]


cdef tuple site_of(frame):
    return frame.f_code, frame.f_lasti


@cython.final
cdef class SameKey(Sink):
    cdef Sink sink
    cdef object key

    cdef int add(self, key, value) except -1:
        if key is not self.key and encode_key(key) != encode_key(self.key):
            raise PairError(f"a combiner must keep the key, but it gave {brief(key)}")
        return self.sink.take(key, value)
