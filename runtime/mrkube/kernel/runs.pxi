# Runs on their way from a map to a reduce. Whatever is done once for each run is done here.
#
# A blob is a map's runs, then an entry for each, and then a footer. An empty run is left out.
# A stream is runs of one partition, each behind a header. Reduces get streams, and bundles hold them.

cdef enum:
    ENTRY_SIZE = 20  # partition, size, checksum, longest key
    FOOTER_SIZE = 16  # partitions, entries, digest
    HEADER_SIZE = 28  # map, number within the blob, size, checksum, longest key, header checksum
    # A run up to this size is copied into the index, since that costs less than opening its blob.
    SMALL_RUN = 1 << 10
    MOST_COPIED = 4 << 20  # An index stops copying a blob's small runs after this many bytes.
    # What a run in a reduce's memory takes beyond its bytes.
    RUN_OVERHEAD = 256


class DamagedRun(CorruptData):
    def __init__(self, problem, map=None):
        super().__init__(problem)
        self.map = map  # None if the damage hides whose run it is


@cython.final
cdef class BlobWriter:
    """Takes a collector's runs, and writes the blob."""

    cdef object emit
    cdef uint32_t partitions
    cdef Buffer out, entries
    cdef uint64_t run_start
    cdef object checksum
    cdef readonly uint64_t size

    def __cinit__(self, uint32_t partitions, write):
        self.partitions, self.emit = partitions, write
        self.out, self.entries = Buffer(), Buffer()
        self.checksum = 0

    def write(self, bytes data not None):
        self.checksum = crc32(data, self.checksum)
        self.size += len(data)
        if self.out.size and self.out.size + len(data) >= CHUNK:
            self.emit(self.out.take())
        if len(data) >= CHUNK:
            self.emit(data)
        else:
            self.out.put_bytes(data)

    def end_run(self, uint32_t partition, uint32_t longest_key):
        self.entries.put_fixed(partition, 4)
        self.entries.put_fixed(self.size - self.run_start, 8)
        self.entries.put_fixed(self.checksum, 4)
        self.entries.put_fixed(longest_key, 4)
        self.run_start, self.checksum = self.size, 0

    def close(self):
        """Returns the output's digest."""
        cdef size_t count = self.entries.size // ENTRY_SIZE
        self.entries.put_fixed(self.partitions, 4)
        self.entries.put_fixed(count, 4)
        listing = self.entries.take()
        digest = digest_of(listing)
        self.emit(self.out.take() + listing + digest.to_bytes(8))
        return digest


def copy_runs(blob, BlobWriter writer not None, uint32_t partition):
    """Copies all of a blob's runs into one partition. It does not check the blob for damage."""
    blob.seek(-FOOTER_SIZE + 4, 2)
    count = int.from_bytes(read_exactly(blob, 4))
    blob.seek(-FOOTER_SIZE - count * ENTRY_SIZE, 2)
    entries = read_exactly(blob, count * ENTRY_SIZE)
    cdef Span rest = span_of(entries)
    blob.seek(0)
    while length(rest):
        take(&rest, 4)
        writer.write(read_exactly(blob, take_fixed(&rest, 8)))
        take(&rest, 4)
        writer.end_run(partition, take_fixed(&rest, 4))


cdef object digest_of(bytes listing):
    return int.from_bytes(blake2b(listing, digest_size=8).digest())


cdef bytes read_exactly(file, size):
    cdef bytes data = file.read(size)
    if len(data) != size:
        raise ValueError("it ends early")
    return data


cdef inline uint32_t header_checksum(const uint8_t* header) noexcept:
    cdef uint64_t state = 1  # Starting from 0 would make a stretch of zeros a valid header.
    cdef size_t at
    for at in range(0, HEADER_SIZE - 4, 8):
        state = mix(state ^ big_endian(word_at(header + at)))
    return mix(state) >> 32


cdef struct IndexedRun:
    # A run in an index's arena. Its record follows: a header, whether the run is copied, and then
    # either the run or its offset and its blob's digest.
    uint32_t next
    uint32_t partition
    uint32_t size


@cython.final
cdef class RunIndex:
    """The runs of many blobs, by partition."""

    cdef Buffer arena
    cdef Chain* chains
    cdef readonly uint32_t partitions
    cdef readonly uint64_t blob_bytes

    def __cinit__(self):
        self.arena = Buffer()
        self.arena.put_fixed(0, 4)  # No run is at 0.

    def __dealloc__(self):
        PyMem_Free(self.chains)

    @property
    def size(self):
        return self.arena.size

    def add(self, uint32_t map, digest, blob):
        """If the blob cannot be read, this raises and adds nothing."""
        cdef size_t start = self.arena.size
        try:
            self.append_all(map, digest, blob)
        except BaseException:
            self.arena.size = start
            raise
        cdef IndexedRun* run
        while start < self.arena.size:
            run = self.run_at(start)
            if self.chains[run.partition].first:
                self.run_at(self.chains[run.partition].last).next = start
            else:
                self.chains[run.partition].first = start
            self.chains[run.partition].last = start
            start += sizeof(IndexedRun) + ((run.size + 3) & ~3)

    def records(self, uint32_t partition):
        """Returns the records of the partition's runs, in the format that `stream_of` takes."""
        if partition >= self.partitions:
            raise IndexError(partition)
        cdef Buffer out = Buffer()
        cdef uint32_t at = self.chains[partition].first
        while at:
            out.put(self.run_at(at) + 1, self.run_at(at).size)
            at = self.run_at(at).next
        return out.take()

    cdef inline IndexedRun* run_at(self, size_t at) noexcept:
        return <IndexedRun*>(self.arena.data + at)

    cdef int append_all(self, uint32_t map, digest, blob) except -1:
        cdef uint64_t end = blob.seek(0, 2), offset = 0, copied = 0, size
        listing = self.read_entries(blob, end, digest)
        cdef Span entries = span_of(listing)
        cdef Buffer arena = self.arena
        cdef size_t start, number
        cdef IndexedRun indexed
        for number in range(len(listing) // ENTRY_SIZE):
            start = arena.size
            indexed = IndexedRun(0, take_fixed(&entries, 4), 0)
            arena.put(&indexed, sizeof(IndexedRun))
            arena.put_fixed(map, 4)
            arena.put_fixed(number, 4)
            size = first_word(entries.at, 8)
            arena.put(take(&entries, ENTRY_SIZE - 4), ENTRY_SIZE - 4)
            arena.put_fixed(header_checksum(arena.data + start + sizeof(IndexedRun)), 4)
            if size <= SMALL_RUN and copied < MOST_COPIED:
                blob.seek(offset)
                arena.put_byte(True)
                arena.put_bytes(read_exactly(blob, size))
                copied += size
            else:
                arena.put_byte(False)
                arena.put_fixed(offset, 8)
                arena.put_fixed(digest, 8)
            self.run_at(start).size = arena.size - start - sizeof(IndexedRun)
            arena.put_fixed(0, -arena.size & 3)
            offset += size
        if offset + len(listing) + 8 != end:
            raise ValueError("its size is wrong")
        self.blob_bytes += end
        return 0

    cdef bytes read_entries(self, blob, uint64_t end, digest):
        """Returns the blob's entries and its footer up to the digest, after checking them against it."""
        blob.seek(end - min(end, <uint64_t>FOOTER_SIZE))
        footer = read_exactly(blob, FOOTER_SIZE)
        cdef Span fields = span_of(footer)
        cdef uint32_t partitions = take_fixed(&fields, 4)
        cdef uint64_t size = take_fixed(&fields, 4) * ENTRY_SIZE + FOOTER_SIZE
        if take_fixed(&fields, 8) != digest or size > end:
            raise ValueError("it is damaged, or another is in its place")
        blob.seek(end - size)
        listing = read_exactly(blob, size - 8)
        if digest_of(listing) != digest or self.partitions not in (0, partitions):
            raise ValueError("its list of runs is damaged")
        if not self.partitions:
            self.chains = <Chain*>PyMem_Calloc(partitions, sizeof(Chain))
            if self.chains == NULL:
                raise MemoryError()
            self.partitions = partitions
        return listing


cdef struct Header:
    uint32_t map
    uint32_t number
    uint64_t size
    uint32_t checksum
    uint32_t longest_key


cdef Header parse_header(const uint8_t* at) except *:
    cdef Span fields = span(at, HEADER_SIZE)
    cdef Header header
    header.map = take_fixed(&fields, 4)
    header.number = take_fixed(&fields, 4)
    header.size = take_fixed(&fields, 8)
    header.checksum = take_fixed(&fields, 4)
    header.longest_key = take_fixed(&fields, 4)
    if take_fixed(&fields, 4) != header_checksum(at):
        raise DamagedRun("a run's header is damaged")
    return header


def stream_of(bytes records not None, open_blob, size_t chunk):
    """Yields the runs that `records` lists, as a stream in pieces of up to about `chunk` bytes.

    `open_blob(map, digest)` opens the blob of a run that the index did not copy.
    """
    cdef Span rest = span_of(records)
    cdef Buffer out = Buffer()
    cdef Header header
    cdef uint64_t start
    while length(rest):
        header = parse_header(take(&rest, HEADER_SIZE))
        out.put(rest.at - HEADER_SIZE, HEADER_SIZE)
        if take_byte(&rest):
            out.put(take(&rest, header.size), header.size)
        else:
            offset, digest = take_fixed(&rest, 8), take_fixed(&rest, 8)
            yield out.take()
            try:
                with open_blob(header.map, digest) as blob:
                    blob.seek(offset)
                    start = 0
                    while start < header.size:
                        yield read_exactly(blob, min(header.size - start, <uint64_t>chunk))
                        start += chunk
            except (OSError, OverflowError, ValueError) as error:
                raise DamagedRun(f"the output of map {header.map} is unreadable: {error}") from None
        if out.size >= chunk:
            yield out.take()
    if out.size:
        yield out.take()


@cython.final
cdef class Runs:
    """What a reduce has received: in memory up to a budget, and in a scratch file beyond it."""

    cdef uint64_t free
    cdef int file
    cdef dict by_order
    cdef readonly uint64_t scratch_size

    def __cinit__(self, uint64_t budget, int file):
        self.free, self.file, self.by_order = budget, file, {}

    def take_all(self):
        """Returns the runs as a `Merger` takes them, and the length of each one's longest key.

        They are in the order of maps and spills, so that a key's values come in input order.
        """
        runs = [self.by_order[order] for order in sorted(self.by_order)]
        self.by_order.clear()
        return [run[0] for run in runs], [run[1] for run in runs]

    cdef object make_room(self, uint64_t size):
        if size + RUN_OVERHEAD <= self.free:
            self.free -= size + RUN_OVERHEAD
            return PyBytes_FromStringAndSize(NULL, size)
        self.scratch_size += size
        return self.file, self.scratch_size - size, size


@cython.final
cdef class Receiver:
    """Takes one stream, cut anywhere. If `only` names any maps, it drops the runs of all others."""

    cdef Runs runs
    cdef frozenset only
    cdef Buffer pending  # the start of a header
    cdef Header header
    cdef uint64_t left  # how many bytes of the current run have yet to arrive
    cdef object destination  # bytes or a range of the scratch file, or None if the run is dropped
    cdef object checksum
    cdef readonly uint64_t size

    def __cinit__(self, Runs runs not None, only=()):
        self.runs, self.only, self.pending = runs, frozenset(only), Buffer()

    def add(self, bytes data not None):
        cdef Span rest = span_of(data)
        cdef size_t size
        while length(rest):
            size = min(length(rest), self.left or HEADER_SIZE - self.pending.size)
            if self.left:
                self.continue_run(span(take(&rest, size), size))
                continue
            self.pending.put(take(&rest, size), size)
            if self.pending.size == HEADER_SIZE:
                self.begin_run()

    def close(self):
        if self.left or self.pending.size:
            raise DamagedRun("a run ends early")

    cdef int begin_run(self) except -1:
        self.header = parse_header(self.pending.data)
        self.pending.size, self.left, self.checksum = 0, self.header.size, 0
        is_wanted = not self.only or self.header.map in self.only
        self.destination = self.runs.make_room(self.left) if is_wanted else None
        return 0

    cdef int continue_run(self, Span data) except -1:
        cdef uint64_t at = self.header.size - self.left
        self.left -= length(data)
        if self.destination is None:
            return 0
        self.size += length(data)
        view = PyMemoryView_FromMemory(<char*>data.at, length(data), PyBUF_READ)
        self.checksum = crc32(view, self.checksum)
        if type(self.destination) is bytes:
            memcpy(PyBytes_AS_STRING(self.destination) + at, data.at, length(data))
        else:
            write_at(self.runs.file, data, self.destination[1] + at)
        if self.left:
            return 0
        if self.checksum != self.header.checksum:
            raise DamagedRun("a run fails its checksum", self.header.map)
        order = <uint64_t>self.header.map << 32 | self.header.number
        self.runs.by_order[order] = self.destination, self.header.longest_key
        self.destination = None
        return 0


cdef int write_at(int file, Span data, uint64_t offset) except -1:
    cdef Py_ssize_t written
    while length(data):
        written = pwrite(file, data.at, length(data), offset)
        if written < 0:
            PyErr_SetFromErrno(OSError)
        data.at += written
        offset += written
    return 0
