# A radix sort for a table's groups.

cdef struct Item:
    uint64_t word  # eight of the group's bytes, so that sorting rarely leaves this array
    uint32_t group
    uint32_t partition


cdef inline Span bytes_from(const uint8_t* arena, Item item, size_t depth) noexcept:
    cdef Group* group = <Group*>(arena + item.group)
    cdef const uint8_t* start = <uint8_t*>(group + 1)
    return Span(start + min(depth, <size_t>group.size), start + group.size)


cdef void sort_items(const uint8_t* arena, Item* items, Item* spare, size_t count, size_t depth) noexcept:
    """Sorts groups that agree in their first `depth` bytes. None is a prefix of another.

    At depth 0, the caller must have filled in each item's `word`.
    """
    cdef uint32_t[257] starts
    cdef uint32_t[256] free
    cdef size_t i, digit, largest
    cdef int shift
    cdef Span rest
    while count > 1:
        if depth and depth % 8 == 0:
            for i in range(count):
                prefetch(arena + items[min(i + LOOKAHEAD, count - 1)].group + sizeof(Group) + depth)
                rest = bytes_from(arena, items[i], depth)
                items[i].word = first_word(rest.at, length(rest))
        if count < 48:
            insertion_sort(arena, items, count, depth)
            return
        shift = 56 - 8 * (depth % 8)
        depth += 1
        memset(free, 0, sizeof(free))
        for i in range(count):
            free[(items[i].word >> shift) & 0xFF] += 1
        starts[0] = largest = 0
        for digit in range(256):
            starts[digit + 1] = starts[digit] + free[digit]
            if free[digit] > free[largest]:
                largest = digit
        if free[largest] == count:
            continue
        memcpy(free, starts, sizeof(free))
        for i in range(count):
            digit = (items[i].word >> shift) & 0xFF
            spare[free[digit]] = items[i]
            free[digit] += 1
        memcpy(items, spare, count * sizeof(Item))
        # The largest bucket is sorted by the loop, not by recursion, to keep the stack shallow.
        for digit in range(256):
            if digit != largest and starts[digit + 1] - starts[digit] > 1:
                sort_items(arena, items + starts[digit], spare, starts[digit + 1] - starts[digit], depth)
        items += starts[largest]
        count = starts[largest + 1] - starts[largest]


cdef void insertion_sort(const uint8_t* arena, Item* items, size_t count, size_t depth) noexcept:
    cdef size_t i, hole
    cdef Item item
    for i in range(1, count):
        item = items[i]
        hole = i
        while hole and precedes(arena, item, items[hole - 1], depth):
            items[hole] = items[hole - 1]
            hole -= 1
        items[hole] = item


cdef inline bint precedes(const uint8_t* arena, Item a, Item b, size_t depth) noexcept:
    if a.word != b.word:
        return a.word < b.word
    return compare(bytes_from(arena, a, depth), bytes_from(arena, b, depth)) < 0
