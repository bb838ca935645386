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
    VALUE_DECIMAL = 12  # as text
    VALUE_DATE = 13
    VALUE_DATETIME = 14  # the fields, `fold`, and the zone as a value: None, an offset or a name
    NANOSECONDS = 15  # their number, and then the VALUE_DATETIME to which they are added
    VALUE_TIME = 16  # a time of day, as a datetime on `date.min`
    DURATION = 17  # in nanoseconds, as a value
    VALUE_UUID = 18  # 16 bytes
    INSTANCE = 19  # its class's name and three values: attributes, contents and option
    ARRAY = 20  # a NumPy array, as a tuple of its parts
    PANDAS = 21  # a Timestamp or a Timedelta: the equal datetime or timedelta, and its unit
    STAND_IN = 22  # a tuple of a class's name and the methods that it redefines, and the value as its base

cdef object MICROSECOND = timedelta(microseconds=1)


cdef inline int put_value(Buffer out, value, int depth=0) except -1:
    cdef Span data
    cdef int64_t small
    if as_int64(value, &small):
        return put_integer(out, small)
    if type(value) is str:
        owner = utf8(<str>value, &data, "surrogatepass")
        return put_string(out, STR, data)
    if type(value) is float:
        return put_real(out, PyFloat_AS_DOUBLE(value))
    return put_other_value(out, value, depth)


cdef int put_other_value(Buffer out, value, int depth) except -1:
    kind = type(value)
    if kind is tuple:
        put_count(out, TUPLE, len(<tuple>value))
        for element in <tuple>value:
            put_value(out, element, deeper(depth))
        return 0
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
        return put_string(out, VALUE_DECIMAL, span_of(digits))
    if kind is DATE:
        out.put_byte(VALUE_DATE)
        return put_date(out, value)
    if kind is DATETIME:
        out.put_byte(VALUE_DATETIME)
        put_datetime(out, value)
        out.put_byte(value.fold)
        return put_value(out, zone_of(value))
    if kind is set:
        # The elements are sorted, since a set's own order depends on its history and on addresses.
        scratch = Buffer()
        elements = []
        for element in value:
            put_value(scratch, element, deeper(depth))
            elements.append(scratch.take())
        put_count(out, SET, len(elements))
        return out.put_bytes(b"".join(sorted(elements)))
    if kind is NanoDatetime:
        put_count(out, NANOSECONDS, value.nanosecond)
        return put_value(out, with_nanoseconds(value, 0), deeper(depth))
    if kind is TIME or kind is NanoTime:
        out.put_byte(VALUE_TIME)
        moment = with_nanoseconds(DATETIME.combine(DATE.min, value), nanoseconds_of(value))
        return put_value(out, moment, deeper(depth))
    if kind is TIMEDELTA or kind is NanoTimedelta:
        out.put_byte(DURATION)
        return put_value(out, total_nanoseconds(value), deeper(depth))
    return put_object(out, value, depth)


cdef int put_object(Buffer out, value, int depth) except -1:
    cdef Layout layout = layout_of(type(value))
    if layout.library is not None:
        return put_library_object(out, value, depth)
    if layout.base is object and not (layout.is_enum or layout.is_dataclass):
        raise unsupported(value)
    if layout.name is None:
        problem = f"the class {type_name(value)} cannot be found again by its name"
        return put_as_base(out, value, layout, f"{problem}; define it at the top of a module", depth)
    cdef size_t start = out.size
    put_string(out, INSTANCE, span_of(layout.name))
    if layout.is_enum:
        out.put_byte(NONE)
        put_value(out, identity_of(value), deeper(depth))
        return out.put_byte(NONE)
    if (error := put_attributes(out, attributes_of(value, layout), deeper(depth))) is not None:
        out.size = start
        problem = f"an attribute of {type_name(value)} cannot be sent ({error})"
        return put_as_base(out, value, layout, f"{problem}; leave the attribute out", depth)
    put_value(out, contents_of(value, layout.base), deeper(depth))
    return put_value(out, option_of(value, layout.base))


cdef object put_attributes(Buffer out, attributes, int depth):
    """Encodes an instance's attributes. If they cannot be sent, it returns the error."""
    cdef bint is_nested = out.in_attributes
    out.in_attributes = True
    try:
        put_value(out, attributes, depth)
    except Unsupported as error:
        return error
    except TooDeep as error:
        # Only the outermost instance gives up its attributes. If each one in a reference cycle did
        # so and carried on, the encoding would never end.
        if is_nested:
            raise
        return error
    finally:
        out.in_attributes = is_nested


cdef int put_as_base(Buffer out, value, Layout layout, str problem, int depth) except -1:
    """Sends an instance as its built-in base type, because its class or attributes cannot be sent.

    The receiver gets an AttributeError if it uses something that the base lacks, and a PairError if
    it calls a method that the class overrode.
    """
    base = layout.base
    if base is object:
        raise Unsupported(f"{problem}, or yield its fields or value")
    if layout.redefined:
        out.put_byte(STAND_IN)
        put_value(out, (type_name(value), *layout.redefined), deeper(depth))
        depth = deeper(depth)
    contents = dict(value.items()) if isinstance(value, dict) else contents_of(value, base)
    if layout.plain_name is None and base not in PLAIN_BASES:
        return put_value(out, contents, depth)
    put_string(out, INSTANCE, span_of(layout.plain_name or layout_of(base).name))
    out.put_byte(NONE)
    put_value(out, contents, deeper(depth))
    return put_value(out, option_of(value, base))


cdef int put_library_object(Buffer out, value, int depth) except -1:
    if is_uuid(value):
        out.put_byte(VALUE_UUID)
        return out.put_bytes(value.bytes)
    if is_array(value):
        try:
            parts = arrays().take_apart(value)
        except TypeError as error:
            raise Unsupported(str(error)) from None
        out.put_byte(ARRAY)
        return put_value(out, parts, deeper(depth))
    scalar = python_scalar_of(value)
    if type(scalar) is type(value):
        raise unsupported(value)
    if scalar is not None and layout_of(type(value)).library == "pandas":
        out.put_byte(PANDAS)
        return put_value(out, (scalar, value.unit), deeper(depth))
    return put_value(out, scalar, depth)


cdef inline int put_integer(Buffer out, int64_t integer) except -1:
    return put_count(out, INTEGER, (<uint64_t>integer << 1) ^ <uint64_t>(integer >> 63))


cdef inline int put_real(Buffer out, double real) except -1:
    cdef uint8_t* at = out.reserve(9)
    at[0] = REAL
    put_word(at + 1, big_endian(bits_of(real)))
    out.size += 9
    return 0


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


cdef inline int64_t take_integer(Span* source) except? -1:
    cdef uint64_t number = take_varint(source)
    return <int64_t>((number >> 1) ^ -(number & 1))


cdef inline object take_value(Span* source, int depth=0):
    cdef int tag = take_byte(source)
    if tag == STR:
        return to_str(take_sized(source))
    if tag == INTEGER:
        return take_integer(source)
    if tag == REAL:
        return real_of(take_fixed(source, 8))
    return take_other_value(source, tag, depth)


cdef object take_other_value(Span* source, int tag, int depth):
    if tag == TUPLE:
        return take_tuple(source, depth)
    if tag == NONE:
        return None
    if tag == FALSE or tag == TRUE:
        return tag == TRUE
    if tag == BYTES:
        return to_bytes(take_sized(source))
    if tag == LIST:
        return take_list(source, depth)
    try:
        return take_rare_value(source, tag, depth)
    except DECODE_ERRORS as error:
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
    if tag == VALUE_DECIMAL:
        return DECIMAL(to_str(take_sized(source)))
    if tag == VALUE_DATE:
        return take_date(source)
    if tag == VALUE_DATETIME:
        return take_zoned_datetime(source)
    if tag == VALUE_UUID:
        return new_uuid(source)
    depth = deeper_in_data(depth)
    if tag == NANOSECONDS:
        nanoseconds = take_varint(source)
        return add_nanoseconds(take_value(source, depth), nanoseconds)
    if tag == VALUE_TIME:
        return take_value(source, depth).timetz()
    if tag == DURATION:
        return duration(index(take_value(source, depth)))
    if tag == INSTANCE:
        return take_instance(source, depth)
    if tag == STAND_IN:
        return take_stand_in(source, depth)
    if tag == ARRAY:
        parts = take_value(source, depth)
        return arrays().put_together(parts)
    if tag == PANDAS:
        value, unit = take_value(source, depth)
        return pandas_time(value, unit)
    raise CorruptData(f"no value has the tag {tag}")


cdef object take_instance(Span* source, int depth):
    name = to_str(take_sized(source))
    attributes = take_value(source, depth)
    contents = take_value(source, depth)
    option = take_value(source, depth)
    kind = class_named(name)
    cdef Layout layout = layout_of(kind)
    if layout.is_enum:
        return member_of(kind, contents)
    if layout.base is object and not layout.is_dataclass:
        raise CorruptData(f"{name} is no class whose instances are sent")
    value = instance_of(kind, layout.base, contents, option)
    set_attributes(value, layout, attributes)
    return value


cdef object take_stand_in(Span* source, int depth):
    name, *methods = take_value(source, depth)
    plain = take_value(source, depth)
    kind = stand_in(type(plain), name, tuple(methods), PairError)
    base = layout_of(kind).base
    if base is object:
        raise CorruptData(f"{name} has no base that could take its place")
    return instance_of(kind, base, contents_of(plain, base), option_of(plain, base))


cdef object pandas_time(value, unit):
    if not isinstance(value, (DATETIME, TIMEDELTA)) or unit not in ("s", "ms", "us", "ns"):
        raise CorruptData("pandas has no such time")
    import pandas
    kind = pandas.Timestamp if isinstance(value, DATETIME) else pandas.Timedelta
    if not nanoseconds_of(value):
        return kind(value).as_unit(unit)
    if kind is pandas.Timedelta:
        return kind(total_nanoseconds(value), "ns")
    epoch = DATETIME(1970, 1, 1, tzinfo=None if value.tzinfo is None else UTC)
    return kind(total_nanoseconds(value - epoch), unit="ns", tz=value.tzinfo)


cdef tuple take_tuple(Span* source, int depth):
    cdef uint64_t i, count = take_count(source)
    cdef tuple elements = PyTuple_New(count)
    for i in range(count):
        element = take_value(source, deeper_in_data(depth))
        Py_INCREF(element)
        PyTuple_SET_ITEM(elements, i, element)
    return elements


cdef list take_list(Span* source, int depth):
    cdef uint64_t i, count = take_count(source)
    cdef list elements = PyList_New(count)
    for i in range(count):
        element = take_value(source, deeper_in_data(depth))
        Py_INCREF(element)
        PyList_SET_ITEM(elements, i, element)
    return elements


cdef inline uint64_t take_count(Span* source) except? 0:
    """Each element takes at least a byte. Checking that keeps a corrupt count from allocating much."""
    cdef uint64_t count = take_varint(source)
    if count > length(source[0]):
        raise CorruptData("the data ends early")
    return count


cdef object take_zoned_datetime(Span* source):
    moment = take_datetime(source, None)
    fold = take_byte(source)
    if length(source[0]) and source.at[0] == VALUE_DATETIME:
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
