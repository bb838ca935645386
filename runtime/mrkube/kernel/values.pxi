# Values, encoded so that they arrive as they were sent.

cdef enum ValueTag:
    NONE = 0
    FALSE = 1
    TRUE = 2
    INTEGER = 3  # zigzag varint
    HUGE = 4
    REAL = 5
    STR = 6
    BYTES = 7
    TUPLE = 8
    LIST = 9
    DICT = 10
    SET = 11
    EXACT = 12  # a Decimal
    DAY = 13
    MOMENT = 14  # then its fold, and its zone as a value: None, an offset or a name

cdef object MICROSECOND = timedelta(microseconds=1)


cdef inline int put_value(Buffer out, value, int depth=0) except -1:
    cdef Span data
    cdef int64_t small
    if as_int64(value, &small):
        return put_integer(out, small)
    if type(value) is str:
        owner = utf8(<str>value, &data, "surrogatepass")
        return put_string(out, STR, data)
    return put_other_value(out, value, depth)


cdef int put_other_value(Buffer out, value, int depth) except -1:
    kind = type(value)
    if kind is tuple:
        put_count(out, TUPLE, len(<tuple>value))
        for element in <tuple>value:
            put_value(out, element, deeper(depth))
        return 0
    if kind is float:
        return put_real(out, PyFloat_AS_DOUBLE(value))
    if value is None:
        return out.put_byte(NONE)
    if kind is bool:
        return out.put_byte(TRUE if value is True else FALSE)
    if kind is bytes:
        return put_string(out, BYTES, span_of(<bytes>value))
    if kind is list:
        put_count(out, LIST, len(<list>value))
        for element in <list>value:
            put_value(out, element, deeper(depth))
        return 0
    if kind is dict:
        put_count(out, DICT, len(<dict>value))
        for name, element in (<dict>value).items():
            put_value(out, name, deeper(depth))
            put_value(out, element, deeper(depth))
        return 0
    return put_rare_value(out, value, depth)


cdef int put_rare_value(Buffer out, value, int depth) except -1:
    cdef Buffer scratch
    kind = type(value)
    if kind is int:
        digits = value.to_bytes(value.bit_length() // 8 + 1, signed=True)
        return put_string(out, HUGE, span_of(digits))
    if kind is DECIMAL:
        digits = str(value).encode()
        return put_string(out, EXACT, span_of(digits))
    if kind is DATE:
        out.put_byte(DAY)
        return put_date(out, value)
    if kind is DATETIME:
        out.put_byte(MOMENT)
        put_datetime(out, value)
        out.put_byte(value.fold)
        return put_value(out, zone_of(value))
    if kind is set:
        # In a fixed order, since a set's own depends on its history and on addresses.
        scratch = Buffer()
        elements = []
        for element in value:
            put_value(scratch, element, deeper(depth))
            elements.append(scratch.take())
        put_count(out, SET, len(elements))
        return out.put_bytes(b"".join(sorted(elements)))
    return put_value(out, supported_form(value), depth)


cdef inline int put_integer(Buffer out, int64_t integer) except -1:
    return put_count(out, INTEGER, (<uint64_t>integer << 1) ^ <uint64_t>(integer >> 63))


cdef inline int put_real(Buffer out, double real) except -1:
    out.put_byte(REAL)
    return out.put_fixed(bits_of(real), 8)


cdef inline int put_string(Buffer out, uint8_t tag, Span data) except -1:
    put_count(out, tag, length(data))
    return out.put(data.at, length(data))


cdef inline int put_count(Buffer out, uint8_t tag, uint64_t count) except -1:
    cdef uint8_t* at = out.reserve(1 + MAX_VARINT)
    at[0] = tag
    out.size += 1 + write_varint(at + 1, count)
    return 0


cdef object zone_of(moment):
    offset = moment.utcoffset()
    if offset is None:
        return None
    zoneinfo = sys.modules.get("zoneinfo")
    if zoneinfo and isinstance(moment.tzinfo, zoneinfo.ZoneInfo) and moment.tzinfo.key:
        return moment.tzinfo.key
    return offset // MICROSECOND


cdef object take_value(Span* source, int depth=0):
    cdef int tag = take_byte(source)
    cdef uint64_t number
    if tag == STR:
        return to_str(take_sized(source))
    if tag == INTEGER:
        number = take_varint(source)
        return <int64_t>((number >> 1) ^ -(number & 1))
    if tag == TUPLE:
        return take_tuple(source, depth)
    if tag == REAL:
        return real_of(take_fixed(source, 8))
    if tag == NONE:
        return None
    if tag == FALSE or tag == TRUE:
        return tag == TRUE
    if tag == BYTES:
        return to_bytes(take_sized(source))
    if tag == LIST:
        return list(take_tuple(source, depth))
    try:
        return take_rare_value(source, tag, depth)
    except NONSENSE as error:
        raise CorruptData(f"a value makes no sense: {error}") from None


cdef object take_rare_value(Span* source, int tag, int depth):
    cdef uint64_t _
    if tag == DICT:
        entries = {}
        for _ in range(take_varint(source)):
            name = take_value(source, deeper_in_data(depth))
            entries[name] = take_value(source, deeper_in_data(depth))
        return entries
    if tag == SET:
        return set(take_tuple(source, depth))
    if tag == HUGE:
        return int.from_bytes(to_bytes(take_sized(source)), signed=True)
    if tag == EXACT:
        return DECIMAL(to_str(take_sized(source)))
    if tag == DAY:
        return take_date(source)
    if tag == MOMENT:
        return take_moment(source)
    raise CorruptData(f"no value has the tag {tag}")


cdef tuple take_tuple(Span* source, int depth):
    cdef uint64_t i, count = take_varint(source)
    if count > length(source[0]):
        raise CorruptData("the data ends early")
    cdef tuple elements = PyTuple_New(count)
    for i in range(count):
        element = take_value(source, deeper_in_data(depth))
        Py_INCREF(element)
        PyTuple_SET_ITEM(elements, i, element)
    return elements


cdef object take_moment(Span* source):
    moment = take_datetime(source, None)
    fold = take_byte(source)
    if length(source[0]) and source.at[0] == MOMENT:
        raise CorruptData("a time is not a zone")
    zone = take_value(source, MAX_DEPTH)
    if type(zone) is str:
        from zoneinfo import ZoneInfo
        try:
            zone = ZoneInfo(zone)
        except OSError as error:
            raise CorruptData(f"no zone has this name: {error}") from None
    elif zone is not None:
        zone = timezone(zone * MICROSECOND)
    return moment.replace(tzinfo=zone, fold=fold)


cdef inline object read_value(Span source):
    value = take_value(&source)
    if length(source):
        raise CorruptData("bytes follow the value")
    return value


def encode_value(value):
    cdef Buffer out = Buffer()
    put_value(out, value)
    return out.take()


def decode_value(bytes data not None):
    return read_value(span_of(data))
