# What the encodings of keys, values and JSON share about Python's types.

cdef enum:
    MAX_DEPTH = 200

cdef object DATE = date, DATETIME = datetime, DECIMAL = Decimal


cdef object base_form(value):
    """A subclass as its base type and a NumPy scalar as Python's; anything else as it is."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int.__int__(value)
    if isinstance(value, float):
        return float.__float__(value)
    if isinstance(value, bytes):
        return bytes(memoryview(value))
    if isinstance(value, dict):
        return dict(value.items())
    if isinstance(value, DATETIME):
        return DATETIME.combine(value, DATETIME.timetz(value))
    if isinstance(value, DATE):
        return DATE(value.year, value.month, value.day)
    for base in (tuple, list, set, DECIMAL):
        if isinstance(value, base):
            return base(value)
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(value, numpy.generic):
        return value
    if isinstance(value, (numpy.datetime64, numpy.timedelta64)) and type(value.item()) is int:
        # item() makes a bare number of a time that is finer than Python's.
        rounded = value.astype(f"{value.dtype.kind}8[us]")
        return rounded.item() if rounded == value else value
    return value.item()


cdef object supported_form(value):
    base = base_form(value)
    if type(base) is type(value):
        raise PairError(
            f"{type_name(value)} is not a type that a pair can hold; use None, bool, int, float,"
            " Decimal, str, bytes, date, datetime, tuple, list, dict or set"
        )
    return base


cdef str type_name(value):
    kind = type(value)
    return f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")


def brief(value):
    """The start of a value's repr, however large the value is."""
    if isinstance(value, (str, bytes)):
        return repr(value[:120]) + ("..." if len(value) > 120 else "")
    abridged = reprlib.Repr()
    abridged.maxstring = abridged.maxother = 60
    return abridged.repr(value)[:300]


cdef inline int deeper(int depth) except -1:
    if depth == MAX_DEPTH:
        raise PairError(f"a pair is nested more than {<int>MAX_DEPTH} deep, or contains itself")
    return depth + 1


cdef inline int deeper_in_data(int depth) except -1:
    if depth == MAX_DEPTH:
        raise CorruptData("the data is nested too deep")
    return depth + 1


cdef inline bint as_int64(value, int64_t* number) except -1:
    cdef int overflow
    if type(value) is not int:
        return False
    number[0] = PyLong_AsLongLongAndOverflow(value, &overflow)
    return not overflow


cdef extern from "Python.h":
    bint PyUnicode_IS_COMPACT_ASCII(object text)  # then its bytes follow its header


cdef extern from *:
    const uint64_t TWOS "0x0202020202020202ULL"
    const uint64_t HIGH_BITS "0x8080808080808080ULL"


cdef inline object utf8(str text, Span* data, const char* errors):
    """Points `data` at the text's UTF-8, which lives as long as the text and the object returned."""
    if PyUnicode_IS_COMPACT_ASCII(text):
        data[0] = span(PyUnicode_1BYTE_DATA(text), PyUnicode_GET_LENGTH(text))
        return None
    encoded = PyUnicode_AsEncodedString(text, NULL, errors)
    data[0] = span_of(encoded)
    return encoded


cdef inline str to_str(Span data):
    # Python's decoder takes ASCII a byte at a time unless it is aligned, and ours seldom is.
    if not is_ascii(data):
        return decode_utf8(data)
    text = PyUnicode_New(length(data), 0x7F)
    memcpy(PyUnicode_1BYTE_DATA(text), data.at, length(data))
    return text


cdef str decode_utf8(Span data):
    try:
        return PyUnicode_DecodeUTF8(<char*>data.at, length(data), "surrogatepass")
    except UnicodeDecodeError as error:
        raise CorruptData(f"a string makes no sense: {error}") from None


cdef inline bint is_ascii(Span data) noexcept:
    cdef uint64_t seen = word_at(data.end - 8) if length(data) >= 8 else first_word(data.at, length(data))
    while length(data) > 8:
        seen |= word_at(data.at)
        data.at += 8
    return not seen & HIGH_BITS


cdef inline uint64_t bits_of(double real) noexcept:
    cdef uint64_t bits
    memcpy(&bits, &real, 8)
    return bits


cdef inline double real_of(uint64_t bits) noexcept:
    cdef double real
    memcpy(&real, &bits, 8)
    return real


cdef int put_date(Buffer out, day) except -1:
    out.put_fixed(day.year, 2)
    out.put_byte(day.month)
    return out.put_byte(day.day)


cdef int put_datetime(Buffer out, moment) except -1:
    put_date(out, moment)
    out.put_byte(moment.hour)
    out.put_byte(moment.minute)
    out.put_byte(moment.second)
    return out.put_fixed(moment.microsecond, 3)


cdef object take_date(Span* source):
    cdef const uint8_t* b = take(source, 4)
    return DATE(b[0] << 8 | b[1], b[2], b[3])


cdef object take_datetime(Span* source, zone):
    cdef const uint8_t* b = take(source, 10)
    return DATETIME(b[0] << 8 | b[1], b[2], b[3], b[4], b[5], b[6], b[7] << 16 | b[8] << 8 | b[9], zone)


# What Python's own constructors raise when the bytes that we give them make no sense.
cdef tuple NONSENSE = (ValueError, TypeError, ArithmeticError, LookupError)
