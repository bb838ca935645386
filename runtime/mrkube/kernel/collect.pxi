# The map side of the shuffle: pairs in, sorted runs out.
#
# A run is a sequence of groups: the key's size and bytes, the number of values, and then each
# value's size and bytes.
#
# Equal keys have equal bytes, so the bytes cannot tell a named tuple from a tuple, or
# Decimal("1.50") from 1.5. Such a key's group has a 0 before its number of values, and an extra
# first value: the original key, as it was first sent.

cdef enum:
    BATCH = 256
    STRIDE = 8  # how many pairs lie between one stage of prefetching and the next


cdef struct PendingPair:
    # A pair on its way into the table.
    uint32_t key_at  # the key's offset in the collector's `staged` buffer
    uint32_t key_size
    uint32_t size  # of the key together with any bytes that order the value
    uint32_t hashed
    ContentKind kind
    Content number  # the value, if `kind` is AN_INTEGER or A_REAL
    uint32_t value_size  # If `kind` is VALUES, the encoded value follows the key's padding.


@cython.final
cdef class Collector(Sink):
    """Groups pairs by key. Whenever its table is full, it spills them as runs.

    When the table is full depends on the data alone, so the same pairs always give the same runs.
    """

    cdef object runs
    cdef uint32_t partitions
    cdef Fold fold
    cdef object partitioner
    cdef tuple boundaries
    cdef bint sort_values
    cdef bint tagged  # whether values come from a `TaggingSink`, and so are sorted by tag first
    cdef bint descending

    cdef Table table
    cdef Buffer out
    # Pairs are inserted in batches, so that prefetching can hide a large table's cache misses.
    cdef PendingPair[BATCH] batch
    cdef size_t pending
    cdef Buffer staged
    cdef size_t most_staged
    # Folding Python objects can fail. Once that begins, each pair is inserted at once, so that an
    # error names the right record.
    cdef bint folds_objects

    cdef readonly bint number_keys
    cdef readonly bint string_keys
    cdef readonly uint64_t keys  # A key is counted once for each run that it is in.
    cdef object watcher
    cdef uint64_t heavy_threshold
    cdef uint64_t pairs_held, pairs_spilled

    def __cinit__(
        self, gauge, runs, uint32_t partitions, Table table not None, *,
        fold=None, partitioner=None, tuple boundaries=None,
        bint sort_values=False, bint descending=False, bint tagged=False,
    ):
        if len(boundaries or ()) >= partitions:
            raise ValueError("there are too few partitions")
        self.activity = SHUFFLE
        self.heavy_threshold = <uint64_t>-1
        self.runs = runs
        self.partitions = partitions
        self.fold = FOLDS[fold]
        self.partitioner = partitioner
        self.boundaries = boundaries
        self.sort_values = sort_values
        self.tagged = tagged
        self.descending = descending
        self.out = Buffer()
        self.staged = Buffer()
        self.most_staged = min(table.capacity, <size_t>CHUNK)
        self.table = table
        table.clear()

    def watch(self, watcher, uint64_t more_than):
        """Calls `watcher(key, values, partition)` for each heavy key of a spill.

        A key is heavy if it has more than `more_than` values, and over 1/64 of the spill's pairs.
        """
        self.watcher, self.heavy_threshold = watcher, more_than

    cdef int add(self, key, value) except -1:
        cdef PendingPair* pair = &self.batch[self.pending]
        cdef size_t value_at
        if not self.put_plain_key(pair, key):
            pair = self.put_sort_key(key, value)
        if self.fold == NO_FOLD:
            pair.kind = VALUES
            value_at = self.staged.size
            put_value(self.staged, value)
            pair.value_size = self.staged.size - value_at
        elif self.fold == COUNT:
            pair.kind = AN_INTEGER
            pair.number.integer = 1
        else:
            pair.kind = as_number(value, &pair.number)
            if pair.kind == NOTHING:
                self.folds_objects = True
        return self.enqueue(value)

    cdef int add_encoded(self, Span key, Span value) except -1:
        cdef PendingPair* pair = &self.batch[self.pending]
        if self.fold == NO_FOLD:
            pair.kind = VALUES
        elif self.fold == COUNT:
            pair.kind = AN_INTEGER
            pair.number.integer = 1
        else:
            pair.kind = as_encoded_number(value, &pair.number)
        if pair.kind == NOTHING or not self.put_encoded_sort_key(pair, key, value):
            return self.add(read_value(key), read_value(value))
        if pair.kind == VALUES:
            self.staged.put(value.at, length(value))
            pair.value_size = length(value)
        return self.enqueue(None)

    cdef int add_columns(self, Column keys, Column values) except -1:
        """Takes a fast path if the keys are strings that need no escapes, and nothing is null."""
        cdef bint are_numbers = values.is_all(OF_INTEGERS) or values.is_all(OF_REALS)
        if (
            self.sort_values or keys is None or not keys.count or not keys.is_all(OF_STRINGS)
            or not (are_numbers or (self.fold == NO_FOLD and values.is_all(OF_STRINGS)))
            or self.fold == COUNT or needs_escapes(keys.text_at(0, keys.count))
        ):
            return Sink.add_columns(self, keys, values)
        cdef ContentKind kind = (
            VALUES if self.fold == NO_FOLD else AN_INTEGER if values.kind == OF_INTEGERS else A_REAL
        )
        cdef const uint8_t* end = keys.text_at(0, keys.count).end
        cdef PendingPair* pair
        cdef Py_ssize_t row
        for row in range(keys.count):
            pair = &self.batch[self.pending]
            self.put_text_key(pair, keys.text_at(row), end)
            pair.kind = kind
            if kind == VALUES:
                values.put(self.staged, row, 0)
                pair.value_size = self.staged.size - (pair.key_at + pair.size + PADDING)
            else:
                memcpy(&pair.number, values.buffers[1] + 8 * (values.offset + row), 8)
            self.enqueue(None)
        self.pairs += keys.count
        self.gauge.beat()
        return 0

    cdef inline int put_text_key(self, PendingPair* pair, Span text, const uint8_t* readable_end) except -1:
        """Keys vary so much in length that always copying 16 bytes beats branching on the length."""
        cdef uint8_t* at = self.staged.reserve(length(text) + 2 + PADDING)
        at[0] = KEY_STR
        if length(text) <= 16 <= readable_end - text.at:
            memcpy(at + 1, text.at, 16)
        else:
            memcpy(at + 1, text.at, length(text))
        memset(at + 1 + length(text), END, 1 + PADDING)
        pair.key_at = self.staged.size
        pair.key_size = pair.size = length(text) + 2
        self.staged.size += pair.size + PADDING
        return 0

    cdef inline bint put_encoded_sort_key(self, PendingPair* pair, Span key, Span value) except -1:
        cdef Buffer staged = self.staged
        pair.key_at = staged.size
        if not put_encoded_key(staged, key):
            return False
        pair.key_size = staged.size - pair.key_at
        if self.sort_values and not put_encoded_key(staged, value):
            staged.size = pair.key_at
            return False
        pair.size = staged.size - pair.key_at
        memset(staged.reserve(PADDING), 0, PADDING)
        staged.size += PADDING
        return True

    cdef inline int enqueue(self, value) except -1:
        self.pending += 1
        if self.pending == BATCH or self.folds_objects or self.staged.size >= self.most_staged:
            self.insert_batch(value)
            if self.table.is_full():
                self.flush()
        return 0

    cdef inline bint put_plain_key(self, PendingPair* pair, key) except -1:
        """A fast path for ASCII strings and 64-bit integers. Returns False for any other key."""
        cdef uint8_t* at
        cdef size_t size
        cdef int64_t integer
        if self.sort_values:
            return False
        if type(key) is str and PyUnicode_IS_COMPACT_ASCII(key):
            size = PyUnicode_GET_LENGTH(key) + 2
            at = self.staged.reserve(size + PADDING)
            if size == 2 or not write_plain_key(at, <str>key):
                return False
        elif as_int64(key, &integer):
            at = self.staged.reserve(10 + PADDING)
            size = write_key_integer(at, integer) + 1
            at[size - 1] = END
        else:
            return False
        memset(at + size, 0, PADDING)
        pair.key_at = self.staged.size
        pair.key_size = pair.size = size
        self.staged.size += size + PADDING
        return True

    cdef PendingPair* put_sort_key(self, key, value) except NULL:
        cdef Buffer staged = self.staged
        cdef PendingPair* pair = &self.batch[self.pending]
        pair.key_at = staged.size
        staged.lost_type = False
        cdef bint is_extensible = put_key(staged, key) == EXTENSIBLE
        cdef bint lost_type = staged.lost_type
        pair.key_size = staged.size - pair.key_at
        if is_extensible:  # Sorting and merging rely on no key being a prefix of another.
            staged.put_byte(END ^ 0xFF if self.descending else END)
        if self.sort_values:
            if self.tagged:
                put_key(staged, value[0])
            put_value_order(staged, value[1] if self.tagged else value)
        pair.size = staged.size - pair.key_at
        memset(staged.reserve(PADDING), 0, PADDING)
        staged.size += PADDING
        return self.keep_original(pair[0], key) if lost_type else pair

    cdef PendingPair* keep_original(self, PendingPair pair, key) except NULL:
        """Stores the original key with its group, if the key is new.

        That needs the batch to be inserted first, so the pair moves. Returns its new address.
        """
        encoded = to_bytes(span(self.staged.data + pair.key_at, pair.size + PADDING))
        self.insert_batch(None)
        self.staged.put_bytes(encoded)
        pair.key_at = 0
        self.batch[0] = pair
        cdef Span sort_key = span(self.staged.data, pair.size)
        cdef size_t groups = self.table.groups
        cdef uint32_t group = self.table.find(sort_key, pair.key_size, table_hash(sort_key))
        if self.table.groups > groups:
            original = encode_value(key)
            self.table.add_original(group, span_of(original))
        return &self.batch[0]

    cdef int insert_batch(self, last_value) except -1:
        """Puts the pending pairs into the table. Only the last one's value can be an object."""
        cdef Table table = self.table
        cdef PendingPair* pair
        cdef Span key
        cdef uint32_t group
        cdef const uint8_t* staged = self.staged.data
        cdef size_t i, count = self.pending
        self.pending = self.staged.size = 0
        for i in range(count):
            pair = &self.batch[i]
            pair.hashed = table_hash(span(staged + pair.key_at, pair.size))
            if i < 3 * STRIDE:
                prefetch(table.first_slot(pair.hashed))
        for i in range(min(count, <size_t>(2 * STRIDE))):
            table.prefetch_group(<uint32_t>table.first_slot(self.batch[i].hashed)[0])
        for i in range(count):
            self.look_ahead(i, count)
            pair = &self.batch[i]
            key = span(staged + pair.key_at, pair.size)
            group = table.find(key, pair.key_size, pair.hashed)
            if pair.kind == VALUES:
                table.append(group, span(key.end + PADDING, pair.value_size))
            elif pair.kind == NOTHING:
                self.fold_object(group, last_value)
            elif not fold_in_place(self.fold, table.group_at(group), pair.kind, pair.number):
                self.fold_object(group, as_object(pair.kind, pair.number))
        if self.staged.capacity > 16 * CHUNK:  # Free the memory that large pairs took.
            self.staged = Buffer()
        return 0

    cdef inline void look_ahead(self, size_t i, size_t count) noexcept:
        """Prefetches for later pairs in three stages: the hash slot, the group, and its last Link."""
        cdef uint32_t offset
        if i + 3 * STRIDE < count:
            prefetch(self.table.first_slot(self.batch[i + 3 * STRIDE].hashed))
        if i + 2 * STRIDE < count:
            self.table.prefetch_group(<uint32_t>self.table.first_slot(self.batch[i + 2 * STRIDE].hashed)[0])
        if self.fold == NO_FOLD and i + STRIDE < count:
            offset = <uint32_t>self.table.first_slot(self.batch[i + STRIDE].hashed)[0]
            if offset:
                prefetch(self.table.link_at(self.table.group_at(offset).content.values.last))

    cdef int fold_object(self, uint32_t offset, value) except -1:
        cdef Group* group = self.table.group_at(offset)
        cdef Span values
        if self.fold != FIRST:
            value = decode_value(encode_value(value))  # This gives the value as a reducer would get it.
        if group.holds == NOTHING:
            total = fold_first(self.fold, value)
        elif self.fold == FIRST:
            return 0
        elif group.holds == VALUES:
            values = values_in(self.table.link_at(group.content.values.first))
            held = read_value(take_sized(&values))
            total = fold_next(self.fold, held, value)
            if total is held:
                return 0
        else:
            total = fold_next(self.fold, as_object(<ContentKind>group.holds, group.content), value)
        group.count = 0
        group.holds = as_number(total, &group.content)
        if group.holds == NOTHING:
            encoded = encode_value(total)
            self.table.append(offset, span_of(encoded))
        return 0

    cpdef flush(self):
        """Writes the pairs that it holds, if any, as one run for each partition that has some."""
        self.insert_batch(None)
        cdef size_t groups = self.table.groups
        if groups == 0:
            return
        self.pairs_held, self.pairs_spilled = self.pairs - self.pairs_spilled, self.pairs
        cdef Item* items = <Item*>PyMem_Malloc(2 * groups * sizeof(Item))
        cdef uint32_t* ends = <uint32_t*>PyMem_Calloc(self.partitions, sizeof(uint32_t))
        cdef uint32_t start = 0, end
        # If a combiner or a partitioner fails, the record that filled the run is not to blame.
        place = self.gauge.place or (0, 0)
        self.gauge.set_place(0, 0)
        try:
            if items == NULL or ends == NULL:
                raise MemoryError()
            use_huge_pages(items, 2 * groups * sizeof(Item))
            self.partition_groups(items, items + groups, ends)
            for end in ends[:self.partitions]:
                if end > start:
                    sort_items(self.table.arena.data, items + start, items + groups, end - start, 0)
                    self.write_run(items + start, end - start)
                start = end
        finally:
            PyMem_Free(items)
            PyMem_Free(ends)
        self.table.clear()
        self.gauge.set_place(place[0], place[1])

    cdef int partition_groups(self, Item* items, Item* spare, uint32_t* ends) except -1:
        """Fills `items` with the groups by partition, and `ends` with where each partition ends."""
        cdef size_t i, count = self.table.groups
        cdef const uint32_t* offsets = <uint32_t*>self.table.offsets.data
        cdef Group* group
        cdef uint32_t partition, start = 0
        for i in range(count):
            self.table.prefetch_group(offsets[min(i + LOOKAHEAD, count - 1)])
            group = self.table.group_at(offsets[i])
            partition = self.choose_partition(group)
            spare[i] = Item(big_endian(word_at(<uint8_t*>(group + 1))), offsets[i], partition)
            ends[partition] += 1
        for partition in range(self.partitions):
            start, ends[partition] = start + ends[partition], start
        for i in range(count):
            items[ends[spare[i].partition]] = spare[i]
            ends[spare[i].partition] += 1
        return 0

    cdef inline int64_t choose_partition(self, Group* group) except -1:
        """Returns the group's partition. For a descending sort, it also inverts the key's bytes."""
        cdef uint8_t* start = <uint8_t*>(group + 1)
        cdef Span key = span(start, group.key_size)
        cdef int64_t partition, before
        self.number_keys |= KEY_MINUS_INFINITY <= start[0] <= KEY_INFINITY
        self.string_keys |= start[0] == KEY_STR
        if self.boundaries is not None:
            partition = boundaries_below(self.boundaries, key)
            if self.descending:
                partition = self.partitions - 1 - partition
        elif self.partitioner is None:
            partition = partition_hash(key) % self.partitions
        else:
            before = switch_to(PARTITIONER)
            partition = self.partitioner(
                read_value(original_of(group)) if group.has_original else take_key(&key)
            )
            switch_to(before)
            if not 0 <= partition < self.partitions:
                raise ValueError(f"there is no partition {partition}")
        if self.descending:
            invert(start, group.key_size)
        return partition

    cdef int write_run(self, Item* items, size_t count) except -1:
        cdef size_t i
        cdef uint32_t longest_key = 0
        cdef uint64_t values = 0
        cdef Group* group
        for i in range(count):
            self.table.prefetch_group(items[min(i + LOOKAHEAD, count - 1)].group)
            self.table.prefetch_ends(items[min(i + LOOKAHEAD // 2, count - 1)].group)
            self.table.prefetch_second(items[min(i + LOOKAHEAD // 4, count - 1)].group)
            group = self.table.group_at(items[i].group)
            self.write_group(group)
            longest_key = max(longest_key, group.size)
            values += group.count
            # Where values are sorted, each has a group of its own.
            if self.sort_values and i + 1 < count and is_same_key(group, self.table.group_at(items[i + 1].group)):
                continue
            if values > self.heavy_threshold and values > self.pairs_held >> 6:
                self.watcher(self.key_of(group), values, items[i].partition)
            self.keys += 1
            values = 0
        if self.out.size:
            self.runs.write(self.out.take())
        self.runs.end_run(items[0].partition, longest_key)
        return 0

    cdef object key_of(self, Group* group):
        if group.has_original:
            return read_value(original_of(group))
        cdef Buffer uninverted = Buffer()
        uninverted.put(group + 1, group.key_size)
        if self.descending:
            invert(uninverted.data, uninverted.size)
        cdef Span key = span(uninverted.data, uninverted.size)
        return take_key(&key)

    cdef inline int write_group(self, Group* group) except -1:
        cdef Buffer out = self.out
        cdef uint32_t offset = group.content.values.first
        cdef size_t size_at
        cdef Link* link
        out.put_sized(group + 1, group.size)
        if group.has_original:
            out.put_byte(0)
            out.put_varint(1 + (group.count if group.holds == VALUES else 1))
            out.put_sized(original_of(group).at, length(original_of(group)))
        else:
            out.put_varint(group.count if group.holds == VALUES else 1)
        if group.holds == VALUES:
            while offset:
                link = self.table.link_at(offset)
                out.put(link + 1, link.size)
                offset = link.next
                if out.size >= CHUNK:
                    self.runs.write(out.take())
            return 0
        size_at = out.size
        out.put_byte(0)
        put_number(out, group)
        out.data[size_at] = out.size - size_at - 1
        if out.size >= CHUNK:
            self.runs.write(out.take())
        return 0


cdef inline bint is_same_key(Group* one, Group* other) noexcept:
    return one.key_size == other.key_size and memcmp(one + 1, other + 1, one.key_size) == 0


cdef inline size_t boundaries_below(tuple boundaries, Span key) except? 0:
    """Counts the boundaries that are less than or equal to the key."""
    cdef size_t middle, low = 0, high = len(boundaries)
    while low < high:
        middle = (low + high) // 2
        if compare(key, span_of(<bytes?>boundaries[middle])) < 0:
            high = middle
        else:
            low = middle + 1
    return low
