# Helpers for Python's types that the key, value and JSON encodings share.

cdef enum:
    MAX_DEPTH = 200

cdef object DATE = date, DATETIME = datetime, TIME = time, TIMEDELTA = timedelta, DECIMAL = Decimal
cdef tuple NANOS = (NanoDatetime, NanoTime, NanoTimedelta)

# Decimal's default context rounds to 28 digits. UNROUNDED raises an error rather than round.
cdef enum:
    MAX_DIGITS = 4000
cdef object UNROUNDED = Context(
    2 * MAX_DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[Inexact, InvalidOperation]
)


cdef str type_name(value):
    kind = type(value)
    return f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")


class _OrderedRepr(reprlib.Repr):
    """Keeps a row's fields in their order, where reprlib would sort them."""

    def repr_dict(self, value, level):
        shown = islice(value.items(), self.maxdict if level > 0 else 0)
        items = [f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for k, v in shown]
        if len(items) < len(value):
            items.append("...")
        return "{" + ", ".join(items) + "}"


def brief(value):
    """The start of a value's repr, however large the value is."""
    if isinstance(value, (str, bytes)):
        return repr(value[:120]) + ("..." if len(value) > 120 else "")
    abridged = _OrderedRepr()
    abridged.maxstring = abridged.maxother = 60
    try:
        return abridged.repr(value)[:300]
    except ValueError:  # Python refuses to print an integer of thousands of digits
        return "a very long number"


class TooDeep(PairError):
    pass


cdef inline int deeper(int depth) except -1:
    if depth == MAX_DEPTH:
        raise TooDeep(f"a pair is nested more than {<int>MAX_DEPTH} deep, or contains itself")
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
    bint PyUnicode_IS_COMPACT_ASCII(object text)  # If so, the bytes follow the object's header.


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
    # Python's decoder reads unaligned ASCII a byte at a time, and our data is seldom aligned.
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


cdef object add_nanoseconds(value, uint64_t nanoseconds):
    if nanoseconds > 999 or type(value) is not DATETIME:
        raise CorruptData("nanoseconds make no sense here")
    return with_nanoseconds(value, nanoseconds)


# Python's constructors raise these when they are given fields decoded from corrupt data.
cdef tuple DECODE_ERRORS = (ValueError, TypeError, ArithmeticError, LookupError, AttributeError)
