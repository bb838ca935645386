# Keys, encoded so that their bytes compare as they do. Equal keys have equal bytes: this is the
# only notion of "the same key" that mrkube has.
#
# No key is a prefix of another, with one exception. A datetime with nanoseconds, and a Decimal
# that lies between two floats, are encoded as the nearest lower datetime or float, then the byte
# FINER, and then the extra digits.

cdef enum KeyTag:
    END = 0x00  # This ends a string, a tuple or a whole number.
    ESCAPE = 0x01  # In a string, 0x00 is written as 0x01 0x01, and 0x01 as 0x01 0x02.
    FRACTION = 0x01  # This follows the floor of a number with a fraction. The float's bits come next.
    KEY_NONE = 0x02
    KEY_FALSE = 0x03
    KEY_TRUE = 0x04
    KEY_MINUS_INFINITY = 0x10
    KEY_MINUS_HUGE = 0x11
    KEY_ZERO = 0x1A  # A 64-bit integer's tag is this plus its width in bytes, or minus if negative.
    KEY_HUGE = 0x23
    KEY_INFINITY = 0x24
    KEY_STR = 0x30
    KEY_BYTES = 0x31
    KEY_DATE = 0x40
    KEY_NAIVE = 0x41
    KEY_AWARE = 0x42
    KEY_TIME = 0x43
    KEY_AWARE_TIME = 0x44
    KEY_DURATION = 0x45
    KEY_UUID = 0x46
    KEY_TUPLE = 0x50
    KEY_FROZENSET = 0x51
    KEY_INSTANCE = 0x52  # An enum or a dataclass is laid out as a tuple of its class name and fields.
    FINER = 0xFF  # This sorts above every other byte that can follow a key.

cdef enum:
    EXTENSIBLE = 1  # what `put_key` returns for a key that FINER could follow


class NotAKey(PairError):
    pass


cdef int put_key(Buffer out, key, int depth=0) except -1:
    cdef Span data
    kind = type(key)
    if kind is str:
        owner = utf8(<str>key, &data, "surrogatepass")
        return put_key_string(out, KEY_STR, data)
    if kind is int:
        put_key_integer(out, key)
        return out.put_byte(END)
    if kind is tuple:
        out.put_byte(KEY_TUPLE)
        for element in <tuple>key:
            put_key(out, element, deeper(depth))
        return out.put_byte(END)
    if kind is bytes:
        return put_key_string(out, KEY_BYTES, span_of(<bytes>key))
    if kind is float:
        return put_key_float(out, PyFloat_AS_DOUBLE(key))
    if key is None:
        return out.put_byte(KEY_NONE)
    if kind is bool:
        return out.put_byte(KEY_TRUE if key is True else KEY_FALSE)
    if kind is DATE:
        out.put_byte(KEY_DATE)
        return put_date(out, key)
    if kind is DATETIME:
        aware = key.utcoffset() is not None
        out.put_byte(KEY_AWARE if aware else KEY_NAIVE)
        put_datetime(out, in_utc(key) if aware else key)
        return EXTENSIBLE
    return put_rare_key(out, key, depth)


cdef object in_utc(key):
    try:
        return key.astimezone(UTC)
    except OverflowError:
        raise PairError(f"the key {brief(key)} is outside the years 1 to 9999 in UTC") from None


cdef int put_rare_key(Buffer out, key, int depth) except -1:
    kind = type(key)
    if kind is DECIMAL:
        out.lost_type = True
        return put_key_decimal(out, key)
    if kind is NanoDatetime:
        put_key(out, with_nanoseconds(key, 0))
        if not key.nanosecond:
            return EXTENSIBLE
        out.put_byte(FINER)
        return out.put_fixed(key.nanosecond, 2)
    if kind is TIMEDELTA or kind is NanoTimedelta:
        out.put_byte(KEY_DURATION)
        return put_key(out, total_nanoseconds(key))
    if kind is TIME or kind is NanoTime:
        offset = key.utcoffset()
        out.lost_type |= offset is not None
        out.put_byte(KEY_TIME if offset is None else KEY_AWARE_TIME)
        clock = TIMEDELTA(0, key.second, key.microsecond, 0, key.minute, key.hour)
        return put_key(out, total_nanoseconds(clock - (offset or TIMEDELTA())) + nanoseconds_of(key))
    if type(scalar := python_scalar_of(key)) is not kind:
        return put_key(out, scalar, depth)
    if is_uuid(key):
        out.put_byte(KEY_UUID)
        return out.put_bytes(key.bytes)
    return put_key_instance(out, key, layout_of(kind), depth)


cdef int put_key_instance(Buffer out, key, Layout layout, int depth) except -1:
    """A subclass of a plain type is encoded as that type, since Python finds the two equal."""
    base = layout.base
    if not layout.is_enum and (
        layout.compared is None if base is object else base.__hash__ is None and base is not bytearray
    ):
        raise NotAKey(
            f"{type_name(key)} is not a type that a key can have; use None, a number, str, bytes,"
            " a date or time, UUID, an enum, or a tuple, frozenset or frozen dataclass of these"
        )
    expect_usual_order(key, layout)
    out.lost_type = True
    if base is frozenset:
        out.put_byte(KEY_FROZENSET)
        out.put_bytes(b"".join(sorted([key_bytes(element, deeper(depth)) for element in key])))
        return out.put_byte(END)
    if base is not object:
        return put_key(out, contents_of(key, base), depth)
    put_key_class(out, type(key))
    if layout.is_enum:
        try:
            out.put_bytes(key_bytes(key._value_, deeper(depth)))
        except NotAKey:
            put_key(out, (None, key._name_))
    else:
        for name in layout.compared:
            put_key(out, getattr(key, name), deeper(depth))
    return out.put_byte(END)


cdef int put_key_class(Buffer out, kind) except -1:
    out.put_byte(KEY_INSTANCE)
    return put_key(out, f"{module_name_of(kind)}:{kind.__qualname__}")


cdef int expect_usual_order(key, Layout layout) except -1:
    for method in layout.redefined:
        if method == "__eq__" or method == "__lt__":
            raise PairError(
                f"{type_name(key)} has its own {method}, which grouping and sorting cannot call;"
                " yield what it compares, as a plain value or a tuple"
            )
    return 0


cdef inline bint write_plain_key(uint8_t* at, str text) noexcept:
    """Encodes a string key eight bytes at a time. Returns False if it needs escapes.

    The text must be ASCII and not empty. There must be room for it and two more words.
    """
    cdef Span rest = span(PyUnicode_1BYTE_DATA(text), PyUnicode_GET_LENGTH(text))
    cdef uint64_t word, escapes = 0
    at[0] = KEY_STR
    at += 1
    while length(rest) > 8:
        word = word_at(rest.at)
        escapes |= word - TWOS  # A byte below 2 borrows, which sets its high bit.
        put_word(at, word)
        at += 8
        rest.at += 8
    # The last word may begin in the string's header, whose bytes are shifted out.
    cdef int spare_bits = 64 - 8 * length(rest)
    word = big_endian(word_at(rest.end - 8)) << spare_bits
    escapes |= word - (TWOS << spare_bits)
    put_word(at, big_endian(word))
    at[length(rest)] = END
    return not escapes & HIGH_BITS


cdef inline int put_key_string(Buffer out, uint8_t tag, Span data) except -1:
    cdef uint8_t* start = out.reserve(2 * length(data) + 2)
    cdef uint8_t* at = start + 1
    cdef uint8_t byte
    cdef size_t i
    start[0] = tag
    for i in range(length(data)):
        byte = data.at[i]
        if byte <= ESCAPE:
            at[0] = ESCAPE
            at += 1
            byte += 1
        at[0] = byte
        at += 1
    at[0] = END
    out.size += at + 1 - start
    return 0


cdef inline size_t write_key_integer(uint8_t* at, int64_t integer) noexcept:
    """Wider numbers get tags further from zero's, and negative ones have their bytes inverted.

    Returns the number of bytes written. There must be room for a tag and a whole word.
    """
    cdef uint64_t magnitude = -<uint64_t>integer if integer < 0 else <uint64_t>integer
    cdef int width = 8 - leading_zeros(magnitude) // 8 if magnitude else 0
    at[0] = KEY_ZERO - width if integer < 0 else KEY_ZERO + width
    if width:
        put_word(at + 1, big_endian((~magnitude if integer < 0 else magnitude) << (64 - 8 * width)))
    return 1 + width


cdef int put_key_integer(Buffer out, integer) except -1:
    cdef int64_t small
    cdef size_t start
    if as_int64(integer, &small):
        out.size += write_key_integer(out.reserve(9), small)
        return 0
    out.put_byte(KEY_MINUS_HUGE if integer < 0 else KEY_HUGE)
    start = out.size
    digits = abs(integer).to_bytes((integer.bit_length() + 7) // 8)
    out.put_fixed(len(digits), 4)
    out.put_bytes(digits)
    if integer < 0:
        invert(out.data + start, out.size - start)
    return 0


cdef int put_key_float(Buffer out, double real) except -1:
    if isnan(real):
        raise PairError("NaN cannot be a key or be sorted, since it equals nothing; use None")
    if not isfinite(real):
        return out.put_byte(KEY_INFINITY if real > 0 else KEY_MINUS_INFINITY)
    put_key_integer(out, int(floor(real)))
    if real == floor(real):
        return out.put_byte(END)
    out.put_byte(FRACTION)
    # Floats with one floor have one sign, and then their bits compare as their magnitudes do.
    out.put_fixed(~bits_of(real) if real < 0 else bits_of(real), 8)
    return EXTENSIBLE


cdef int put_key_decimal(Buffer out, number) except -1:
    if not number.is_finite():
        return put_key_float(out, float("nan") if number.is_nan() else float(number))
    if number and (number.adjusted() >= MAX_DIGITS or number.as_tuple().exponent < -MAX_DIGITS):
        raise PairError(
            f"a Decimal key may have {<int>MAX_DIGITS} digits on each side of its point; round it"
        )
    whole = number.to_integral_value(ROUND_FLOOR)
    put_key_integer(out, int(whole))
    if number == whole:
        return out.put_byte(END)
    cdef double below = float(number)
    nearest = DECIMAL.from_float(below)
    if nearest > number:
        below = nextafter(below, -INFINITY)
    out.put_byte(FRACTION)
    out.put_fixed(~bits_of(below) if number < 0 else bits_of(below), 8)
    if nearest == number:
        return EXTENSIBLE
    out.put_byte(FINER)
    out.put_bytes(f"{UNROUNDED.subtract(number, whole):f}"[2:].rstrip("0").encode())
    return out.put_byte(END)


cdef int put_value_order(Buffer out, value) except -1:
    """Writes the bytes by which `sortValues` orders a value.

    They are the value encoded as a key. A tuple is cut off at its first element that cannot be one.
    """
    if isinstance(value, tuple):
        if type(value) is not tuple:
            expect_usual_order(value, layout_of(type(value)))
        out.put_byte(KEY_TUPLE)
        return put_leading_keys(out, value, 1)
    cdef size_t start = out.size
    try:
        return put_key(out, value) == EXTENSIBLE and out.put_byte(END)
    except NotAKey:
        out.size = start
    if put_leading_fields(out, value, 1):
        return 0
    raise PairError(
        f"sortValues cannot compare {type_name(value)}; yield a tuple that starts with what to sort"
        " by, such as (time, event)"
    )


cdef int put_leading_keys(Buffer out, elements, int depth) except -1:
    cdef size_t start
    for element in elements:
        start = out.size
        try:
            put_key(out, element, depth)
        except NotAKey:
            out.size = start
            put_leading_fields(out, element, depth)
            break
    return out.put_byte(END)


cdef bint put_leading_fields(Buffer out, value, int depth) except -1:
    """Encodes an ordered dataclass like a tuple of its fields. Returns False for any other value."""
    cdef Layout layout = layout_of(type(value))
    if not layout.is_ordered:
        return False
    put_key_class(out, type(value))
    put_leading_keys(out, [getattr(value, name) for name in layout.compared], deeper(depth))
    return True


cdef object take_key(Span* source, int depth=0):
    """Decodes a key. If the encoding lost its type, the result is a plain value that sorts the same."""
    cdef int tag = take_byte(source)
    if tag == KEY_STR or tag == KEY_BYTES:
        return take_key_string(source, tag)
    if KEY_MINUS_HUGE <= tag <= KEY_HUGE:
        return take_key_number(source, tag)
    if KEY_TUPLE <= tag <= KEY_INSTANCE:
        elements = []
        while take_byte(source) != END:
            source.at -= 1
            elements.append(take_key(source, deeper_in_data(depth)))
        return frozenset(elements) if tag == KEY_FROZENSET else tuple(elements)
    if tag == KEY_NONE:
        return None
    if tag == KEY_FALSE or tag == KEY_TRUE:
        return tag == KEY_TRUE
    if tag == KEY_MINUS_INFINITY or tag == KEY_INFINITY:
        return INFINITY if tag == KEY_INFINITY else -INFINITY
    try:
        if tag == KEY_DATE:
            return take_date(source)
        if tag == KEY_NAIVE or tag == KEY_AWARE:
            moment = take_datetime(source, UTC if tag == KEY_AWARE else None)
            return add_nanoseconds(moment, take_fixed(source, 2)) if take_if(source, FINER) else moment
        if KEY_TIME <= tag <= KEY_DURATION:
            elapsed = duration(index(take_key(source, deeper_in_data(depth))))
            if tag == KEY_DURATION:
                return elapsed
            return (elapsed + DATETIME(2000, 1, 2, tzinfo=UTC if tag == KEY_AWARE_TIME else None)).timetz()
        if tag == KEY_UUID:
            return new_uuid(source)
    except DECODE_ERRORS as error:
        raise CorruptData(f"a key makes no sense: {error}") from None
    raise CorruptData(f"no key has the tag {tag}")


cdef object take_key_string(Span* source, int tag):
    cdef Span data = Span(source.at, <uint8_t*>memchr(source.at, END, length(source[0])))
    if data.end == NULL:
        raise CorruptData("a string does not end")
    source.at = data.end + 1
    if memchr(data.at, ESCAPE, length(data)):
        plain = to_bytes(data).replace(b"\1\1", b"\0").replace(b"\1\2", b"\1")
        data = span_of(plain)
    return to_str(data) if tag == KEY_STR else to_bytes(data)


cdef object take_key_number(Span* source, int tag):
    cdef bint negative = tag < KEY_ZERO
    cdef uint64_t width = abs(tag - <int>KEY_ZERO)
    cdef uint64_t bits
    if width > 8:
        width = take_fixed(source, 4) ^ (0xFFFFFFFFU if negative else 0)
        integer = int.from_bytes(to_bytes(span(take(source, width), width)))
    else:
        integer = take_fixed(source, width)
    if negative:
        integer += 1 - (<object>1 << (8 * width))
    if take_byte(source) == END:
        return integer
    bits = take_fixed(source, 8)
    if not take_if(source, FINER):
        return real_of(~bits if negative else bits)
    digits = take_key_string(source, KEY_BYTES)
    try:
        return UNROUNDED.add(integer, DECIMAL(f"0.{digits.decode()}"))
    except DECODE_ERRORS:
        raise CorruptData("a fraction makes no sense") from None


cdef uint32_t partition_hash(Span key) noexcept:
    """32-bit FNV-1a of a string's unescaped bytes. Any other key's encoding is hashed, then mixed."""
    cdef bint is_string = key.at[0] == KEY_STR or key.at[0] == KEY_BYTES
    cdef uint32_t state = 2166136261U
    cdef uint8_t byte
    if is_string:
        key = Span(key.at + 1, key.end - 1)
    while key.at < key.end:
        byte = key.at[0]
        if is_string and byte == ESCAPE:
            key.at += 1
            byte = key.at[0] - 1
        state = (state ^ byte) * 16777619U
        key.at += 1
    if not is_string:
        # FNV's low bits depend on the bytes' low bits alone: multiples of 8 would share a part.
        state = (state ^ (state >> 16)) * 0x85EBCA6BU
        state = (state ^ (state >> 13)) * 0xC2B2AE35U
        state ^= state >> 16
    return state & 0x7FFFFFFF


cdef bytes key_bytes(key, int depth):
    cdef Buffer out = Buffer()
    put_key(out, key, depth)
    return out.take()


def encode_key(key):
    return key_bytes(key, 0)


def decode_key(bytes data not None):
    cdef Span source = span_of(data)
    key = take_key(&source)
    if length(source):
        raise CorruptData("bytes follow the key")
    return key


def hash_key(key):
    encoded = encode_key(key)
    return partition_hash(span_of(encoded))
