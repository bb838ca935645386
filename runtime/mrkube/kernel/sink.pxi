# Calling the user's functions, and taking what they give.

cdef extern from *:
    """
    #define next_or_null(iterator) (Py_TYPE(iterator)->tp_iternext(iterator))
    """
    # It returns NULL at the end or on an error. A generator that returns a value sets StopIteration.
    PyObject* next_or_null(object iterator) noexcept
    bint PyIter_Check(object candidate)


cdef class Sink:
    """Where pairs go: into the shuffle, or into a part."""

    cdef Gauge gauge
    cdef public int64_t activity  # the Activity for which time spent in this sink counts
    cdef readonly uint64_t pairs
    cdef readonly uint64_t none_keys
    cdef readonly uint64_t none_values
    cdef public object side_output  # if set, a function from a side output's name to its sink

    def __cinit__(self, Gauge gauge not None, *args, **kwargs):
        self.gauge = gauge
        self.activity = WRITING

    cdef int add(self, key, value) except -1:
        raise NotImplementedError

    @cython.final
    cdef inline int take(self, key, value) except -1:
        cdef int64_t before = switch_to(self.activity)
        self.add(key, value)
        switch_to(before)
        self.pairs += 1
        if key is None:
            self.none_keys += 1
        if value is None:
            self.none_values += 1
        self.gauge.beat()
        return 0

    cdef int add_encoded(self, Span key, Span value) except -1:
        return self.add(read_value(key), read_value(value))

    @cython.final
    cdef inline int take_encoded(self, Span key, Span value) except -1:
        cdef int64_t before = switch_to(self.activity)
        self.add_encoded(key, value)
        switch_to(before)
        self.pairs += 1
        self.none_keys += tag_of(key) == NONE
        self.none_values += tag_of(value) == NONE
        self.gauge.beat()
        return 0

    @cython.final
    cdef int take_all(self, pairs) except -1:
        if pairs is None:
            return 0
        if type(pairs) is list:
            for item in <list>pairs:
                self.take_item(item, pairs)
            return 0
        if not PyGen_CheckExact(pairs) and is_table(pairs):
            return self.take_table(pairs)
        iterator = pairs if PyGen_CheckExact(pairs) else iterator_over(pairs)
        cdef PyObject* given
        # A `for` loop would drop what a generator returns.
        while True:
            given = next_or_null(iterator)
            if given == NULL:
                return PyErr_Occurred() != NULL and expect_plain_end()
            item = <object>given
            Py_DECREF(item)
            self.take_item(item, pairs)

    @cython.final
    cdef inline int take_item(self, item, pairs) except -1:
        if not isinstance(item, tuple) or PyTuple_GET_SIZE(item) != 2:
            return self.take_other(item, pairs)
        if self.side_output is not None and type(item[0]) is str:
            if is_table(item[1]):
                return (<Sink?>self.side_output(item[0])).take_table(item[1])
            for name in watched_keys:
                if item[0] is name:
                    seen_keys.add(name)
        return self.take(<object>PyTuple_GET_ITEM(item, 0), <object>PyTuple_GET_ITEM(item, 1))

    @cython.final
    cdef int take_table(self, table) except -1:
        cdef int64_t before = switch_to(self.activity)
        table_reader(table, self)
        switch_to(before)
        return 0

    @cython.final
    cdef int take_other(self, item, pairs) except -1:
        if is_table(item):
            return self.take_table(item)
        is_triple = isinstance(item, tuple) and len(item) == 3 and isinstance(item[0], str)
        if not is_triple or self.side_output is None:
            raise not_pairs(pairs) if isinstance(pairs, tuple) else not_a_pair(item)
        return (<Sink?>self.side_output(item[0])).take(item[1], item[2])

    def extend(self, pairs):
        self.take_all(iter(pairs) if type(pairs) is tuple else pairs)

    def take_columns(self, Column keys, Column values not None):
        """Without a column of keys, each key is None."""
        if keys is not None and keys.count != values.count:
            raise ValueError("the columns differ in length")
        self.add_columns(keys, values)

    cdef int add_columns(self, Column keys, Column values) except -1:
        cdef Buffer pair = Buffer()
        cdef size_t key_size
        cdef Py_ssize_t row
        for row in range(values.count):
            pair.size = 0
            if keys is None:
                pair.put_byte(NONE)
            else:
                keys.put(pair, row, 0)
            key_size = pair.size
            values.put(pair, row, 0)
            self.take_encoded(span(pair.data, key_size), Span(pair.data + key_size, pair.data + pair.size))
        return 0

    def map_records(self, mapper, path, list records not None, int64_t piece, int64_t first):
        """Takes all of `mapper(path, record)` for each record. The first has the number `first`."""
        for record in records:
            self.gauge.set_place(piece, first)
            self.gauge.beat()
            if mapper is None:
                self.take(path, record)
            else:
                self.take_all(mapper(path, record))
            self.end_record()
            first += 1
        self.gauge.set_place(0, 0)

    cdef int end_record(self) except -1:
        return 0

    def map_pairs(self, mapper, list pairs not None, int64_t piece, int64_t first):
        """Like `map_records`, for a mapper that gets the keys and values of an earlier step."""
        for key, value in pairs:
            self.gauge.set_place(piece, first)
            self.gauge.beat()
            if mapper is None:
                self.take(key, value)
            else:
                self.take_all(mapper(key, value))
            self.end_record()
            first += 1
        self.gauge.set_place(0, 0)


@cython.final
cdef class CallbackSink(Sink):
    cdef object callback

    def __cinit__(self, gauge, callback):
        self.callback = callback

    cdef int add(self, key, value) except -1:
        self.callback(key, value)
        return 0


@cython.final
cdef class TaggingSink(Sink):
    """Passes each value on as `(tag, value)`, so that a join can tell its sources apart."""

    cdef Sink sink
    cdef object tag
    cdef Buffer tagged

    def __cinit__(self, gauge, Sink sink not None, tag):
        self.sink = sink
        self.activity = sink.activity
        self.tag = tag
        self.tagged = Buffer()

    cdef int add(self, key, value) except -1:
        return self.sink.take(key, (self.tag, value))

    cdef int add_encoded(self, Span key, Span value) except -1:
        self.tagged.size = 0
        put_count(self.tagged, TUPLE, 2)
        put_value(self.tagged, self.tag)
        self.tagged.put(value.at, length(value))
        return self.sink.take_encoded(key, span(self.tagged.data, self.tagged.size))


cdef tuple watched_keys = ()
cdef set seen_keys = set()


def watch_keys(names):
    """Returns a set that gets each name which a step with side outputs yields as a pair's key.

    Only a literal in the code counts, since it is interned and equal text from the data is not.
    """
    global watched_keys, seen_keys
    watched_keys, seen_keys = tuple(map(sys.intern, names)), set()
    return seen_keys


cdef object table_reader = None


def read_tables_with(reader):
    """`reader(table, sink)` gives the sink the table's pairs. The kernel itself knows no pyarrow."""
    global table_reader
    table_reader = reader


cdef inline bint is_table(item) except -1:
    kind = type(item)
    if kind is str or kind is int or kind is tuple or kind is dict or kind is list or kind is float:
        return False
    return hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__")


cdef object iterator_over(pairs):
    if PyIter_Check(pairs):
        return pairs
    # These can be iterated, but not to the pairs that their author had in mind.
    if len(pairs) == 2 if isinstance(pairs, tuple) else isinstance(pairs, (str, bytes, Mapping)):
        raise not_pairs(pairs)
    try:
        return iter(pairs)
    except TypeError:
        raise not_pairs(pairs) from None


cdef int expect_plain_end() except -1:
    """Clears a pending StopIteration, unless it carries a result. Any other exception propagates."""
    if not PyErr_ExceptionMatches(StopIteration):
        return -1
    cdef PyObject* kind
    cdef PyObject* error
    cdef PyObject* traceback
    PyErr_Fetch(&kind, &error, &traceback)
    PyErr_NormalizeException(&kind, &error, &traceback)
    result = (<object>error).value
    Py_XDECREF(kind)
    Py_XDECREF(error)
    Py_XDECREF(traceback)
    if result is not None and (type(result) not in (list, tuple) or result):
        raise PairError(
            f"it is a generator, and returned the value {brief(result)}, which would be lost;"
            " give pairs with `yield` or `yield from`, and stop with a bare `return`"
        )
    return 0


cdef object not_pairs(result):
    return PairError(f"it returned {brief(result)}; use `yield key, value` in place of `return`")


cdef object not_a_pair(item):
    if type(item).__name__ == "LazyFrame":
        return PairError("it gave a LazyFrame, which has no rows yet; yield its collect()")
    is_triple = isinstance(item, tuple) and len(item) == 3 and isinstance(item[0], str)
    otherwise = f", or name {brief(item[0])} in the step's sideOutputs" if is_triple else ""
    return PairError(
        f"it gave {brief(item)}, which is not a 2-tuple; use `yield key, value`{otherwise}"
    )
