# Writing bytes to a buffer that grows, and reading them from a span that checks every length.

cdef extern from *:
    """
    #if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    #define big_endian(word) __builtin_bswap64(word)
    #else
    #define big_endian(word) (word)
    #endif
    // Without the asm, GCC finds that a function which only prefetches does nothing, and drops it.
    #define prefetch(at) do { __builtin_prefetch(at); __asm__ volatile(""); } while (0)
    #include <sys/mman.h>
    static void use_huge_pages(void *start, size_t size) {
    #ifdef MADV_HUGEPAGE
        const size_t huge = 2 << 20;
        if (size >= 2 * huge) madvise((void *)(((size_t)start + huge) & -huge), size - huge, MADV_HUGEPAGE);
    #endif
    }
    """
    # Huge pages speed up random reads. Up to 2 MiB at the start keep small pages, so that a small
    # task stays cheap.
    void use_huge_pages(void* start, size_t size) noexcept
    void prefetch(const void* at) noexcept
    uint64_t big_endian(uint64_t word) noexcept
    int leading_zeros "__builtin_clzll"(uint64_t nonzero) noexcept
    bint add_overflows "__builtin_add_overflow"(int64_t a, int64_t b, int64_t* total) noexcept

cdef enum:
    MAX_BUFFER = 1 << 30  # This limit also keeps every offset within 32 bits.
    MAX_VARINT = 10
    LOOKAHEAD = 16  # how many iterations ahead a loop prefetches
    CHUNK = 1 << 18  # how much is handed to Python at a time


class PairError(Exception):
    """A user's function gave something that cannot be a pair, a key or a value."""


class CorruptData(Exception):
    """These bytes are not what the kernel wrote."""


cdef inline size_t write_varint(uint8_t* at, uint64_t number) noexcept:
    """Returns the number of bytes written."""
    cdef size_t size = 0
    while number >= 0x80:
        at[size] = <uint8_t>(number | 0x80)
        number >>= 7
        size += 1
    at[size] = <uint8_t>number
    return size + 1


cdef inline void copy(uint8_t* to, const uint8_t* source, size_t size) noexcept:
    """Most keys and values are so short that two overlapping moves beat a call to memcpy."""
    if 8 <= size <= 16:
        memcpy(to, source, 8)
        memcpy(to + size - 8, source + size - 8, 8)
    elif 4 <= size < 8:
        memcpy(to, source, 4)
        memcpy(to + size - 4, source + size - 4, 4)
    else:
        memcpy(to, source, size)


@cython.final
cdef class Buffer:
    cdef uint8_t* data
    cdef size_t size
    cdef size_t capacity
    cdef bint lost_type  # `put_key` sets this when a key's bytes do not tell the key's type.
    cdef bint in_attributes  # whether `put_value` is now encoding an instance's attributes

    def __dealloc__(self):
        PyMem_Free(self.data)

    cdef inline uint8_t* reserve(self, size_t more) except NULL:
        """Makes room past the end. Pointers into the buffer do not survive this."""
        if self.size + more >= self.capacity:
            self.grow(self.size + more)
        return self.data + self.size

    cdef int grow(self, size_t needed) except -1:
        if needed > MAX_BUFFER:
            raise PairError("a pair is larger than the limit of 1 GiB; yield it in pieces")
        cdef size_t capacity = max(2 * needed, <size_t>256)
        cdef void* data = PyMem_Realloc(self.data, capacity)
        if data == NULL:
            raise MemoryError()
        self.data = <uint8_t*>data
        self.capacity = min(capacity, <size_t>MAX_BUFFER + 1)
        return 0

    cdef inline int put(self, const void* source, size_t size) except -1:
        copy(self.reserve(size), <const uint8_t*>source, size)
        self.size += size
        return 0

    cdef inline int put_bytes(self, bytes source) except -1:
        return self.put(PyBytes_AS_STRING(source), PyBytes_GET_SIZE(source))

    cdef inline int put_byte(self, uint8_t byte) except -1:
        self.reserve(1)[0] = byte
        self.size += 1
        return 0

    cdef inline int put_varint(self, uint64_t number) except -1:
        self.size += write_varint(self.reserve(MAX_VARINT), number)
        return 0

    cdef inline int put_sized(self, const void* source, size_t size) except -1:
        cdef uint8_t* at = self.reserve(MAX_VARINT + size)
        cdef size_t prefix = write_varint(at, size)
        self.size += prefix + size
        copy(at + prefix, <const uint8_t*>source, size)
        return 0

    cdef inline int put_fixed(self, uint64_t number, int width) except -1:
        """Writes the number's low `width` bytes, big-endian."""
        number = big_endian(number)
        return self.put(<uint8_t*>&number + 8 - width, width)

    cdef bytes take(self):
        cdef size_t size = self.size
        self.size = 0
        return PyBytes_FromStringAndSize(<char*>self.data, size)


cdef struct Span:
    const uint8_t* at
    const uint8_t* end


cdef inline Span span(const uint8_t* start, size_t size) noexcept:
    return Span(start, start + size)


cdef inline Span span_of(bytes data) noexcept:
    return span(<uint8_t*>PyBytes_AS_STRING(data), PyBytes_GET_SIZE(data))


cdef inline size_t length(Span data) noexcept:
    return data.end - data.at


cdef inline bytes to_bytes(Span data):
    return PyBytes_FromStringAndSize(<char*>data.at, length(data))


cdef inline const uint8_t* take(Span* source, uint64_t size) except NULL:
    if size > length(source[0]):
        raise CorruptData("the data ends early")
    source.at += size
    return source.at - size


cdef inline int take_byte(Span* source) except -1:
    return take(source, 1)[0]


cdef inline bint take_if(Span* source, uint8_t byte) noexcept:
    cdef bint found = length(source[0]) > 0 and source.at[0] == byte
    source.at += found
    return found


cdef inline uint64_t take_varint(Span* source) except? 0:
    if source.at < source.end and source.at[0] < 0x80:
        return take_byte(source)
    return take_long_varint(source)


cdef uint64_t take_long_varint(Span* source) except? 0:
    cdef uint64_t number = 0
    cdef int byte, group
    for group in range(MAX_VARINT):
        byte = take_byte(source)
        number |= <uint64_t>(byte & 0x7F) << (7 * group)
        if byte < 0x80:
            return number
    raise CorruptData("a number does not end")


cdef inline Span take_sized(Span* source) except *:
    cdef uint64_t size = take_varint(source)
    return span(take(source, size), size)


cdef inline uint64_t take_fixed(Span* source, int width) except? 0:
    return first_word(take(source, width), width) >> (64 - 8 * width) if width else 0


cdef inline uint64_t word_at(const uint8_t* at) noexcept:
    cdef uint64_t word
    memcpy(&word, at, 8)
    return word


cdef inline void put_word(uint8_t* at, uint64_t word) noexcept:
    memcpy(at, &word, 8)


cdef inline uint64_t half_word(const uint8_t* at) noexcept:
    """Reads four bytes, big-endian, into the upper half of a word."""
    cdef uint64_t word = 0
    memcpy(&word, at, 4)
    return big_endian(word)


cdef inline uint64_t first_word(const uint8_t* data, size_t size) noexcept:
    """Reads up to eight bytes, big-endian and zero-padded, so that words compare as the bytes do."""
    if size >= 8:
        return big_endian(word_at(data))
    if size >= 4:
        return half_word(data) | half_word(data + size - 4) >> (8 * (size - 4))
    cdef uint64_t word = 0
    cdef size_t i
    for i in range(size):
        word |= <uint64_t>data[i] << (56 - 8 * i)
    return word


cdef inline int compare(Span a, Span b) noexcept:
    cdef size_t i, shared = min(length(a), length(b))
    cdef uint64_t ours, theirs
    cdef int order = 0
    if shared < 8:
        ours, theirs = first_word(a.at, shared), first_word(b.at, shared)
        order = (ours > theirs) - (ours < theirs)
    elif shared <= 16:  # Comparing two overlapping words is faster than calling memcmp.
        i = 0 if word_at(a.at) != word_at(b.at) else shared - 8
        ours, theirs = big_endian(word_at(a.at + i)), big_endian(word_at(b.at + i))
        order = (ours > theirs) - (ours < theirs)
    else:
        order = memcmp(a.at, b.at, shared)
    return order if order else (length(a) > length(b)) - (length(a) < length(b))


cdef inline bint starts_with(Span data, Span start) noexcept:
    return length(data) >= length(start) and compare(span(data.at, length(start)), start) == 0


cdef inline void invert(uint8_t* data, size_t size) noexcept:
    cdef size_t i
    for i in range(size):
        data[i] = ~data[i]
