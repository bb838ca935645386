# A hash table from encoded keys to their groups, which lie in one arena with their values.

cdef struct Chain:
    uint32_t first  # the arena offsets of a linked list's first and last nodes
    uint32_t last


cdef union Content:
    Chain values
    int64_t integer
    double real


cdef enum ContentKind:
    NOTHING, VALUES, AN_INTEGER, A_REAL


cdef struct Group:
    # A key and its values. In the arena, this struct is followed by `size` bytes: the encoded key,
    # and then any bytes by which `sortValues` orders the value. If the encoding lost the key's type,
    # a Link that holds the original key comes next.
    Content content
    uint16_t holds  # a ContentKind
    uint16_t has_original
    uint32_t count
    uint32_t key_size
    uint32_t size


cdef struct Link:
    # A node in a group's linked list of values. Its values follow it, in the format of a run.
    uint32_t next
    uint32_t size
    uint32_t capacity


cdef enum:
    # What a group takes outside the arena: its share of the slots, and two Items while sorting.
    GROUP_OVERHEAD = 64
    # This many zeros follow a key, so that it can be read in whole words, and its first two words
    # can be read without checking its size.
    PADDING = 16
    FEWEST_SLOTS = 1 << 8
    # A group's Links double up to this size, since following one is a cache miss.
    LARGEST_LINK = 1 << 12


@cython.final
cdef class Table:
    """A table's memory is slow to allocate, so one table may serve many collectors in turn."""

    cdef size_t capacity
    cdef Buffer arena  # Groups and Links, found by their offsets; none is at 0
    cdef uint64_t* slots  # Each has a hash in its high half and a Group's offset in its low half.
    cdef size_t slot_count
    cdef Buffer offsets  # each Group's offset, in the order of the arena
    cdef size_t groups

    def __cinit__(self, size_t capacity):
        self.capacity = capacity
        self.offsets = Buffer()
        self.new_arena()
        self.resize(FEWEST_SLOTS)

    def __dealloc__(self):
        PyMem_Free(self.slots)

    cdef inline bint is_full(self) noexcept:
        return self.arena.size + self.groups * GROUP_OVERHEAD >= self.capacity

    cdef inline Group* group_at(self, uint32_t offset) noexcept:
        return <Group*>(self.arena.data + offset)

    cdef inline Link* link_at(self, uint32_t offset) noexcept:
        return <Link*>(self.arena.data + offset)

    cdef inline uint64_t* first_slot(self, uint32_t hashed) noexcept:
        return self.slots + (hashed & (self.slot_count - 1))

    cdef inline void prefetch_group(self, uint32_t offset) noexcept:
        prefetch(self.group_at(offset))
        prefetch(<uint8_t*>(self.group_at(offset) + 1) + 15)  # The key may be in the next cache line.

    cdef inline void prefetch_ends(self, uint32_t offset) noexcept:
        """Prefetches a group's first and last Links. The group should already be in the CPU cache."""
        cdef Group* group = self.group_at(offset)
        if group.holds == VALUES:
            self.prefetch_link(group.content.values.first)
            prefetch(<uint8_t*>self.link_at(group.content.values.first) + 128)
            self.prefetch_link(group.content.values.last)

    cdef inline void prefetch_second(self, uint32_t offset) noexcept:
        """Prefetches a group's second Link. The first should already be in the CPU cache."""
        cdef Group* group = self.group_at(offset)
        if group.holds == VALUES:
            self.prefetch_link(self.link_at(group.content.values.first).next)

    cdef inline void prefetch_link(self, uint32_t offset) noexcept:
        prefetch(self.link_at(offset))
        prefetch(<uint8_t*>self.link_at(offset) + 64)

    cdef inline uint32_t find(self, Span key, uint32_t key_size, uint32_t hashed) except 0:
        """The offset of the key's group, which is made if need be. PADDING must follow the key."""
        cdef size_t slot = hashed & (self.slot_count - 1)
        cdef Group* group
        while self.slots[slot]:
            if self.slots[slot] >> 32 == hashed:
                group = self.group_at(<uint32_t>self.slots[slot])
                if group.size == length(key) and same_words(<uint8_t*>(group + 1), key):
                    return <uint32_t>self.slots[slot]
            slot = (slot + 1) & (self.slot_count - 1)
        return self.add_group(slot, key, key_size, hashed)

    cdef uint32_t add_group(self, size_t slot, Span key, uint32_t key_size, uint32_t hashed) except 0:
        cdef size_t padded = (length(key) + 7) & ~<size_t>7
        cdef uint32_t fresh = self.allocate(sizeof(Group) + padded)
        cdef Group* group = self.group_at(fresh)
        memset(group, 0, sizeof(Group))
        group.key_size = key_size
        group.size = length(key)
        copy(<uint8_t*>(group + 1), key.at, padded)
        self.slots[slot] = <uint64_t>hashed << 32 | fresh
        self.offsets.put(&fresh, sizeof(fresh))
        self.groups += 1
        if 2 * self.groups > self.slot_count:
            self.resize(2 * self.slot_count)
        return fresh

    cdef int add_original(self, uint32_t offset, Span original) except -1:
        """Stores the original key, encoded as a value. The group must be the last allocation."""
        cdef uint32_t at = self.allocate(sizeof(Link) + length(original))
        cdef Link* link = self.link_at(at)
        link.size = length(original)
        memcpy(link + 1, original.at, length(original))
        self.group_at(offset).has_original = True
        return 0

    cdef inline int append(self, uint32_t offset, Span value) except -1:
        cdef Group* group = self.group_at(offset)
        cdef uint8_t[MAX_VARINT] prefix
        cdef size_t doubled, size = write_varint(prefix, length(value)) + length(value)
        cdef Link* link = self.link_at(group.content.values.last) if group.count else NULL
        if link == NULL:
            link = self.add_link(offset, size)
        elif link.size + size > link.capacity:
            doubled = min(2 * link.capacity + 8, <uint32_t>LARGEST_LINK)
            link = self.add_link(offset, max(size, doubled))
        cdef uint8_t* at = <uint8_t*>(link + 1) + link.size
        copy(at + write_varint(at, length(value)), value.at, length(value))
        link.size += size
        self.group_at(offset).count += 1
        return 0

    cdef inline Link* add_link(self, uint32_t offset, size_t capacity) except NULL:
        cdef uint32_t link = self.allocate(sizeof(Link) + capacity)
        cdef Group* group = self.group_at(offset)
        self.link_at(link)[0] = Link(0, 0, capacity)
        if group.count:
            self.link_at(group.content.values.last).next = link
        else:
            group.content.values.first = link
        group.content.values.last = link
        group.holds = VALUES
        return self.link_at(link)

    cdef int new_arena(self) except -1:
        self.arena = Buffer()
        use_huge_pages(self.arena.reserve(self.capacity), self.capacity)
        self.arena.size = 8
        return 0

    cdef int clear(self) except -1:
        if self.groups:
            memset(self.slots, 0, self.slot_count * sizeof(uint64_t))
        self.groups = self.offsets.size = 0
        if self.arena.size > self.capacity + 4 * CHUNK:  # Free the memory that a large pair took.
            return self.new_arena()
        self.arena.size = 8
        return 0

    cdef inline uint32_t allocate(self, size_t size) except? 0:
        cdef size_t start = (self.arena.size + 7) & ~<size_t>7
        self.arena.reserve(size + PADDING)
        self.arena.size = start + size
        return start

    cdef int resize(self, size_t count) except -1:
        cdef uint64_t* slots = <uint64_t*>PyMem_Calloc(count, sizeof(uint64_t))
        cdef uint64_t entry
        cdef size_t slot
        if slots == NULL:
            raise MemoryError()
        use_huge_pages(slots, count * sizeof(uint64_t))
        for entry in self.slots[:self.slot_count]:
            if entry:
                slot = (entry >> 32) & (count - 1)
                while slots[slot]:
                    slot = (slot + 1) & (count - 1)
                slots[slot] = entry
        PyMem_Free(self.slots)
        self.slots = slots
        self.slot_count = count
        return 0


cdef inline Span values_in(Link* link) noexcept:
    return span(<uint8_t*>(link + 1), link.size)


cdef inline Span original_of(Group* group) noexcept:
    return values_in(<Link*>(<uint8_t*>(group + 1) + ((group.size + 7) & ~<size_t>7)))


cdef inline bint same_words(const uint8_t* held, Span key) noexcept:
    cdef uint64_t unlike = word_at(held) ^ word_at(key.at)
    unlike |= (word_at(held + 8) ^ word_at(key.at + 8)) & -<uint64_t>(length(key) > 8)
    cdef size_t i
    for i in range(16, length(key), 8):
        unlike |= word_at(held + i) ^ word_at(key.at + i)
    return not unlike


cdef inline uint32_t table_hash(Span key) noexcept:
    cdef uint64_t state = mix(mix(word_at(key.at)) ^ word_at(key.at + 8))
    cdef size_t i
    for i in range(16, length(key), 8):
        state = mix(state ^ word_at(key.at + i))
    return (state * 0xD6E8FEB86659FD93ULL) >> 32


cdef inline uint64_t mix(uint64_t state) noexcept:
    state *= 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 32)
