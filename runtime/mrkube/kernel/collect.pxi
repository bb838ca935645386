# The map side of the shuffle: pairs in, sorted runs out.
#
# A run is a sequence of groups: the key's size and bytes, the number of values, and then each
# value's size and bytes.

cdef enum:
    # What a group takes outside the arena: its share of the table, and two Items while sorting.
    GROUP_OVERHEAD = 64
    SMALLEST_TABLE = 1 << 8


@cython.final
cdef class Collector(Sink):
    """Groups pairs by key. Whenever it holds `capacity` bytes, it writes a run for each partition.

    What fills it is counted from the data alone, so the same pairs always give the same runs.
    """

    cdef object runs
    cdef uint32_t partitions
    cdef size_t capacity
    cdef Fold fold
    cdef object partitioner
    cdef tuple boundaries
    cdef bint sort_values
    cdef bint descending

    cdef Buffer arena  # Groups and Links, found by their offsets; none is at 0
    cdef Buffer out
    cdef uint64_t* table  # half a hash, and a Group's offset
    cdef size_t table_size
    cdef size_t groups

    cdef readonly bint number_keys
    cdef readonly bint string_keys

    def __cinit__(
        self, gauge, runs, uint32_t partitions, size_t capacity, *,
        fold=None, partitioner=None, tuple boundaries=None,
        bint sort_values=False, bint descending=False,
    ):
        if len(boundaries or ()) >= partitions:
            raise ValueError("there are too few partitions")
        self.runs = runs
        self.partitions = partitions
        self.capacity = capacity
        self.fold = FOLDS[fold]
        self.partitioner = partitioner
        self.boundaries = boundaries
        self.sort_values = sort_values
        self.descending = descending
        self.out = Buffer()
        self.arena = Buffer()
        self.allocate(8)
        self.resize_table(SMALLEST_TABLE)

    def __dealloc__(self):
        PyMem_Free(self.table)

    cdef int add(self, key, value) except -1:
        cdef uint32_t group = self.find_group(key, value)
        if self.fold == NO_FOLD:
            self.append(group, value)
        elif not fold_in_place(self.fold, self.group_at(group), value):
            self.fold_objects(group, value)
        if self.arena.size + self.groups * GROUP_OVERHEAD >= self.capacity:
            self.flush()
        return 0

    cdef inline Group* group_at(self, uint32_t offset) noexcept:
        return <Group*>(self.arena.data + offset)

    cdef inline Link* link_at(self, uint32_t offset) noexcept:
        return <Link*>(self.arena.data + offset)

    cdef inline uint32_t allocate(self, size_t size) except? 0:
        cdef size_t start = (self.arena.size + 7) & ~<size_t>7
        self.arena.reserve(size + 8)
        self.arena.size = start + size
        return start

    cdef inline uint32_t find_group(self, key, value) except? 0:
        # Encode the key where a new group would go, and take it back if there is one already.
        cdef size_t mark = self.arena.size
        cdef uint32_t fresh = self.allocate(sizeof(Group))
        cdef size_t start = self.arena.size
        put_key(self.arena, key)
        cdef uint32_t key_size = self.arena.size - start
        if self.sort_values:
            put_value_order(self.arena, value)
        cdef uint32_t size = self.arena.size - start
        memset(self.arena.reserve(8), 0, 8)
        cdef uint64_t half_hash = table_hash(self.arena.data + start, size) >> 32
        cdef size_t slot = half_hash & (self.table_size - 1)
        cdef Group* group
        while self.table[slot]:
            if self.table[slot] >> 32 == half_hash:
                group = self.group_at(<uint32_t>self.table[slot])
                if group.size == size and memcmp(group + 1, self.arena.data + start, size) == 0:
                    self.arena.size = mark
                    return <uint32_t>self.table[slot]
            slot = (slot + 1) & (self.table_size - 1)
        group = self.group_at(fresh)
        memset(group, 0, sizeof(Group))
        group.key_size = key_size
        group.size = size
        self.table[slot] = half_hash << 32 | fresh
        self.groups += 1
        if 2 * self.groups > self.table_size:
            self.resize_table(2 * self.table_size)
        return fresh

    cdef int resize_table(self, size_t size) except -1:
        cdef uint64_t* table = <uint64_t*>PyMem_Calloc(size, sizeof(uint64_t))
        cdef uint64_t entry
        cdef size_t slot
        if table == NULL:
            raise MemoryError()
        for entry in self.table[:self.table_size]:
            if entry:
                slot = (entry >> 32) & (size - 1)
                while table[slot]:
                    slot = (slot + 1) & (size - 1)
                table[slot] = entry
        PyMem_Free(self.table)
        self.table = table
        self.table_size = size
        return 0

    cdef inline int append(self, uint32_t offset, value) except -1:
        cdef uint32_t link = self.allocate(sizeof(Link))
        put_value(self.arena, value)
        self.link_at(link)[0] = Link(0, self.arena.size - link - sizeof(Link))
        cdef Group* group = self.group_at(offset)
        if group.count:
            self.link_at(group.content.values.last).next = link
        else:
            group.content.values.first = link
        group.content.values.last = link
        group.holds = VALUES
        group.count += 1
        return 0

    cdef int fold_objects(self, uint32_t offset, value) except -1:
        cdef Group* group = self.group_at(offset)
        cdef Link* link
        if self.fold != FIRST:
            value = decode_value(encode_value(value))  # as a reducer would get it
        if group.holds == NOTHING:
            total = fold_first(self.fold, value)
        elif group.holds == AN_INTEGER:
            total = fold_next(self.fold, group.content.integer, value)
        elif group.holds == A_REAL:
            total = fold_next(self.fold, group.content.real, value)
        else:
            link = self.link_at(group.content.values.first)
            held = read_value(span(<uint8_t*>(link + 1), link.size))
            total = fold_next(self.fold, held, value)
            if total is held:
                return 0
        group.count = 0
        return 0 if hold_number(group, total) else self.append(offset, total)

    cpdef flush(self):
        """Writes the pairs that it holds, if any, as one run for each partition in turn."""
        if self.groups == 0:
            return
        cdef Item* items = <Item*>PyMem_Malloc(2 * self.groups * sizeof(Item))
        cdef uint32_t* ends = <uint32_t*>PyMem_Calloc(self.partitions, sizeof(uint32_t))
        cdef uint32_t start = 0, end
        # If a combiner or a partitioner fails, the record that filled the run is not to blame.
        place = self.gauge.place or (0, 0)
        self.gauge.point_at(0, 0)
        try:
            if items == NULL or ends == NULL:
                raise MemoryError()
            self.deal(items, items + self.groups, ends)
            for end in ends[:self.partitions]:
                sort_items(self.arena.data, items + start, items + self.groups, end - start, 0)
                self.write_run(items + start, end - start)
                start = end
        finally:
            PyMem_Free(items)
            PyMem_Free(ends)
        memset(self.table, 0, self.table_size * sizeof(uint64_t))
        self.groups = 0
        self.arena.size = 8
        self.gauge.point_at(place[0], place[1])

    cdef int deal(self, Item* items, Item* spare, uint32_t* ends) except -1:
        """Fills `items` with the groups by partition, and `ends` with where each partition ends."""
        cdef size_t i, count = 0
        cdef uint64_t entry
        cdef uint32_t partition, start = 0
        for entry in self.table[:self.table_size]:
            if entry:
                partition = self.place(self.group_at(<uint32_t>entry))
                spare[count] = Item(0, <uint32_t>entry, partition)
                ends[partition] += 1
                count += 1
        for partition in range(self.partitions):
            start, ends[partition] = start + ends[partition], start
        for i in range(count):
            items[ends[spare[i].partition]] = spare[i]
            ends[spare[i].partition] += 1
        return 0

    cdef inline int64_t place(self, Group* group) except -1:
        """Chooses the group's partition, and leaves its key in the form by which it is sorted."""
        cdef uint8_t* start = <uint8_t*>(group + 1)
        cdef Span key = span(start, group.key_size)
        cdef int64_t partition
        self.number_keys |= KEY_MINUS_INFINITY <= start[0] <= KEY_INFINITY
        self.string_keys |= start[0] == KEY_STR
        if self.boundaries is not None:
            partition = bisect(self.boundaries, to_bytes(key))
            if self.descending:
                partition = self.partitions - 1 - partition
        elif self.partitioner is None:
            partition = partition_hash(key) % self.partitions
        else:
            partition = self.partitioner(read_key(&key))
            if not 0 <= partition < self.partitions:
                raise ValueError(f"there is no partition {partition}")
        if self.descending:
            invert(start, group.key_size)
        return partition

    cdef int write_run(self, Item* items, size_t count) except -1:
        cdef size_t i
        cdef uint32_t longest_key = 0
        for i in range(count):
            self.write_group(self.group_at(items[i].group))
            longest_key = max(longest_key, self.group_at(items[i].group).size)
        if self.out.size:
            self.runs.write(self.out.take())
        self.runs.end_run(longest_key)
        return 0

    cdef inline int write_group(self, Group* group) except -1:
        cdef Buffer out = self.out
        cdef uint32_t offset = group.content.values.first
        cdef size_t size_at
        cdef Link* link
        out.put_sized(group + 1, group.size)
        if group.holds == VALUES:
            out.put_varint(group.count)
            while offset:
                link = self.link_at(offset)
                out.put_sized(link + 1, link.size)
                offset = link.next
                if out.size >= CHUNK:
                    self.runs.write(out.take())
            return 0
        out.put_varint(1)
        size_at = out.size
        out.put_byte(0)
        if group.holds == AN_INTEGER:
            put_integer(out, group.content.integer)
        else:
            put_real(out, group.content.real)
        out.data[size_at] = out.size - size_at - 1
        if out.size >= CHUNK:
            self.runs.write(out.take())
        return 0


cdef inline uint64_t table_hash(const uint8_t* data, size_t size) noexcept:
    """Reads whole words, so zeros must follow the data."""
    cdef uint64_t word, state = size
    cdef size_t i = 0
    while i < size:
        memcpy(&word, data + i, 8)
        state = (state ^ word) * 0x9E3779B97F4A7C15ULL
        state ^= state >> 32
        i += 8
    return state * 0xD6E8FEB86659FD93ULL
