# Merging sorted runs, which lie in memory or in a file.

cdef struct Cursor:
    Span unread  # the rest of a run that is in memory, or of the window on a file
    uint8_t* window
    size_t window_size
    int file
    uint64_t file_at
    uint64_t file_left
    Span key  # The current group's key is valid until its first value is taken.
    uint64_t word  # the key's first eight bytes, which decide most comparisons
    uint64_t values_left
    bint has_original  # whether the first of the values is the original key


@cython.final
cdef class Merger:
    """A heap of runs by their current keys. Of equal keys, the earlier run's comes first.

    A run is `bytes`, or a file's `(descriptor, offset, size)`. Of a file, only `window` bytes
    are held at a time, or one key or value if that is larger.
    """

    cdef tuple runs
    cdef size_t window
    cdef Cursor* cursors
    cdef Cursor** heap
    cdef size_t count
    cdef size_t live

    def __cinit__(self, runs, size_t window):
        self.runs = tuple(runs)
        self.window = window
        self.cursors = <Cursor*>PyMem_Calloc(len(self.runs), sizeof(Cursor))
        self.heap = <Cursor**>PyMem_Calloc(len(self.runs), sizeof(Cursor*))
        if self.cursors == NULL or self.heap == NULL:
            raise MemoryError()
        cdef Cursor* cursor
        cdef Py_ssize_t i
        for run in self.runs:
            cursor = self.cursors + self.count
            self.count += 1
            if type(run) is bytes:
                cursor.unread = span_of(run)
            else:
                cursor.file, cursor.file_at, cursor.file_left = run
            if self.read_group(cursor):
                self.heap[self.live] = cursor
                self.live += 1
        for i in reversed(range(self.live // 2)):
            self.sift_down(i)

    def __dealloc__(self):
        cdef size_t i
        for i in range(self.count):
            PyMem_Free(self.cursors[i].window)
        PyMem_Free(self.cursors)
        PyMem_Free(self.heap)

    @property
    def bytes_left(self):
        cdef uint64_t left = 0
        cdef size_t i
        for i in range(self.live):
            left += length(self.heap[i].unread) + self.heap[i].file_left
        return left

    def write_to(self, write):
        """Writes all that is left as a single run."""
        cdef Buffer out = Buffer()
        cdef Span value
        while self.live:
            out.put_sized(self.heap[0].key.at, length(self.heap[0].key))
            if self.heap[0].has_original:
                out.put_byte(0)
            out.put_varint(self.heap[0].values_left)
            while self.heap[0].values_left:
                value = self.next_value()
                out.put_sized(value.at, length(value))
                if out.size >= CHUNK:
                    write(out.take())
            self.next_group()
        write(out.take())

    cdef inline Span next_value(self) except *:
        """The next value of the first group. It is valid until the merger is used again."""
        cdef Cursor* cursor = self.heap[0]
        self.fetch(cursor, MAX_VARINT)
        cdef uint64_t size = take_varint(&cursor.unread)
        self.fetch(cursor, size)
        cursor.values_left -= 1
        return span(take(&cursor.unread, size), size)

    cdef inline int next_group(self) except -1:
        """Moves on from the first group, once all of its values are taken."""
        if not self.read_group(self.heap[0]):
            self.live -= 1
            self.heap[0] = self.heap[self.live]
        self.sift_down(0)
        return 0

    cdef inline bint read_group(self, Cursor* cursor) except -1:
        self.fetch(cursor, MAX_VARINT)
        if length(cursor.unread) == 0:
            PyMem_Free(cursor.window)  # It may have grown to hold a large last value.
            cursor.window = NULL
            return False
        cdef uint64_t size = take_varint(&cursor.unread)
        self.fetch(cursor, size + 1 + MAX_VARINT)
        cursor.key = span(take(&cursor.unread, size), size)
        prefetch(cursor.unread.at + 256)  # The CPU's own prefetcher tracks only a few runs.
        cursor.word = first_word(cursor.key.at, size)
        cursor.values_left = take_varint(&cursor.unread)
        cursor.has_original = cursor.values_left == 0
        if cursor.has_original:
            cursor.values_left = take_varint(&cursor.unread)
            if cursor.values_left < 2:
                raise CorruptData("a key has no values")
        return True

    cdef inline int fetch(self, Cursor* cursor, uint64_t size) except -1:
        """Makes sure that `size` bytes are in memory, or as many as the run has left."""
        if cursor.file_left and length(cursor.unread) < size:
            self.slide_window(cursor, size)
        return 0

    cdef int slide_window(self, Cursor* cursor, uint64_t needed) except -1:
        if needed > 2 * <uint64_t>MAX_BUFFER:
            raise CorruptData("a size is impossibly large")
        cdef size_t kept = length(cursor.unread)
        cdef size_t size = min(max(needed, <uint64_t>self.window), kept + cursor.file_left)
        cdef void* window
        cdef Py_ssize_t got
        if kept:
            memmove(cursor.window, cursor.unread.at, kept)
        if size != cursor.window_size:
            window = PyMem_Realloc(cursor.window, size)
            if window == NULL:
                raise MemoryError()
            cursor.window = <uint8_t*>window
            cursor.window_size = size
        cursor.unread = span(cursor.window, kept)
        while kept < size:
            got = pread(cursor.file, cursor.window + kept, size - kept, cursor.file_at)
            if got < 0:
                PyErr_SetFromErrno(OSError)
            if got == 0:
                raise CorruptData("the file ends early")
            kept += got
            cursor.unread.end += got
            cursor.file_at += got
            cursor.file_left -= got
        return 0

    cdef inline void sift_down(self, size_t hole) noexcept:
        cdef Cursor* cursor = self.heap[hole]
        cdef size_t child = 2 * hole + 1
        while child < self.live:
            if child + 1 < self.live:
                child += comes_first(self.heap[child + 1], self.heap[child])
            if comes_first(cursor, self.heap[child]):
                break
            self.heap[hole] = self.heap[child]
            hole = child
            child = 2 * hole + 1
        self.heap[hole] = cursor


cdef inline bint comes_first(Cursor* a, Cursor* b) noexcept:
    if a.word != b.word:
        return a.word < b.word
    # No key is a prefix of another, so if one ends within the equal first words, the keys are equal.
    cdef int order = compare(a.key, b.key) if length(a.key) > 8 else 0
    return order < 0 if order else a < b
