# Instances of enums, dataclasses and subclasses of the plain types, taken apart and made again.
#
# An instance travels as its class's name, its attributes, and its contents as a plain value.
# It is made again by the constructor of its built-in base, so neither `__init__` nor any other
# function that the data names is called.

cdef frozenset BASES = frozenset({
    str, int, float, bytes, bytearray, tuple, list, set, frozenset, dict, Counter, OrderedDict,
    defaultdict, deque, Decimal, date, datetime, time, timedelta, object,
})
# A class may define these and still behave as its base does, once an instance has been made.
cdef frozenset HARMLESS_OVERRIDES = frozenset("""
    __new__ __init__ __init_subclass__ __class_getitem__ __repr__ __hash__ __dir__ __sizeof__
    __reduce__ __reduce_ex__ __getnewargs__ __getstate__ __setstate__ __copy__ __replace__
    __getattribute__ __setattr__ __delattr__
""".split())
cdef tuple WRITTEN_IN_C = (type(int.__add__), type(int.__format__))
# A job's file is imported under this suffix where a loaded module has its name already.
cdef str ALIAS = "_of_job"
# The caches are bounded, because a user's function may define a new class for each record.
cdef enum:
    MAX_LAYOUTS = 1024

cdef dict LAYOUTS = {}


@cython.final
cdef class Layout:
    """What the encodings need to know about a class."""

    cdef object base  # the nearest of BASES
    cdef str library  # "uuid", "numpy" or "pandas", for those of their types that we know
    cdef bint is_enum
    cdef bint is_dataclass
    cdef tuple fields  # the field names of a named tuple or a dataclass, or None
    cdef tuple compared  # the fields that order a dataclass, or None if it cannot be a key
    cdef bint is_ordered  # a dataclass with `order=True`
    cdef dict slots
    cdef list redefined  # the methods of its base that it replaces
    cdef bytes name  # the name by which another process finds the class, or None
    cdef bytes plain_name  # the name of a generic named tuple with the same fields, or None

    def __cinit__(self, kind):
        self.base = next(ancestor for ancestor in kind.__mro__ if ancestor in BASES)
        own = [ancestor for ancestor in kind.__mro__ if not issubclass(self.base, ancestor)]
        self.library = library_of(kind)
        self.is_enum = issubclass(kind, Enum)
        self.is_dataclass = hasattr(kind, "__dataclass_fields__") and not self.is_enum
        self.slots = {
            name: member for ancestor in reversed(own) for name, member in vars(ancestor).items()
            if type(member) is MemberDescriptorType
        }
        self.redefined = [
            name for ancestor in own for name, member in vars(ancestor).items()
            if redefines(self.base, name, member)
        ]
        # A class that is written in C has state that we cannot see.
        is_opaque = any(type(vars(each).get("__new__")) is BuiltinFunctionType for each in own)
        name = name_of(kind) if self.is_enum or not is_opaque else None
        if self.is_dataclass:
            from dataclasses import fields
            self.fields = tuple([field.name for field in fields(kind)])
            options = kind.__dataclass_params__
            self.is_ordered = options.order
            if options.eq and (options.order or kind.__hash__ is not None):
                self.compared = tuple([field.name for field in fields(kind) if field.compare])
        elif self.base is tuple and hasattr(kind, "_make") and not self.is_enum:
            self.fields = tuple(kind._fields)
            self.plain_name = ":".join(["builtins", kind.__name__, ",".join(self.fields)]).encode()
            if name and not self.redefined:
                name += ":" + ",".join(self.fields)
        self.name = name and name.encode()


cdef Layout layout_of(kind):
    layout = LAYOUTS.get(kind)
    if layout is None:
        if len(LAYOUTS) == MAX_LAYOUTS:
            LAYOUTS.clear()
        layout = LAYOUTS[kind] = Layout(kind)
    return <Layout>layout


cdef str library_of(kind):
    for library, names in (
        ("uuid", ["UUID"]),
        ("numpy", ["generic", "ndarray"]),
        ("pandas", ["Timestamp", "Timedelta", "NaT", "NA"]),
    ):
        # A module that has not been imported has no instances.
        for name in names:
            known = getattr(sys.modules.get(library), name, None)
            if known is not None and issubclass(kind, known if isinstance(known, type) else type(known)):
                return library
    return None


cdef bint redefines(base, name, member) except -1:
    if name in HARMLESS_OVERRIDES or not callable(member):
        return False
    if getattr(member, "__module__", None) == "enum" or type(member) in WRITTEN_IN_C:
        return False  # These are not the user's. For example, `enum` copies the base's methods.
    if name == "__getitem__" and base is str:  # Beautiful Soup overrides it only to reword an error.
        return False
    code = getattr(member, "__code__", None)
    if code and code.co_filename == "<string>":
        return False  # `dataclass` generated this method.
    return name in ("__missing__", "__bool__") or hasattr(base, name)


cdef str module_name_of(thing):
    """The name is the same whether or not this process imported the module under an alias."""
    return str(thing.__module__).removesuffix(ALIAS)


cdef str name_of(thing):
    """A name under which `find_named` gives this class or function, or None."""
    module = sys.modules.get(thing.__module__)
    if module is None:
        return None
    # After `Point = namedtuple("P", "x y")`, the class does not know the name that it has.
    bound = [name for name, member in list(vars(module).items()) if member is thing]
    for path in [thing.__qualname__, *bound]:
        if find_named(module_name_of(thing), path.split(".")) is thing:
            return f"{module_name_of(thing)}:{path}"
    return None


cdef object find_named(str module_name, list path):
    """Returns the class or function at `path` in the module, or None.

    It imports the module if need be, since a mapper may have imported one that this process has not.
    """
    modules = sys.modules
    if (
        module_name not in modules and module_name + ALIAS not in modules
        and "__main__" not in module_name
    ):
        try:
            import_module(module_name)
        except ImportError:
            return None
    for module in (module_name + ALIAS, module_name):
        found = modules.get(module)
        for name in path:
            found = getattr(found, "__dict__", {}).get(name)
        if found is not None:
            return found
    return None


@lru_cache(MAX_LAYOUTS)
def parse_name(str name):
    module_name, path, *fields = name.split(":")
    return module_name, path.split("."), tuple(filter(None, fields[0].split(","))) if fields else None


cdef object class_named(str name):
    module_name, path, fields = parse_name(name)
    kind = find_named(module_name, path)
    if fields is not None and getattr(kind, "_fields", None) != fields:
        return named_tuple(path[len(path) - 1], fields)
    if not isinstance(kind, type):
        raise CorruptData(f"there is no class {name}; define it when its module is imported")
    return kind


@lru_cache(MAX_LAYOUTS)
def named_tuple(str name, tuple fields):
    """Makes a named tuple class whose instances can be pickled, though no module defines it."""
    usable = name.isidentifier() and not iskeyword(name)
    kind = namedtuple(name if usable else "Row", fields, rename=True, module="builtins")
    kind.__reduce__ = lambda self: (make_named_tuple, (name, fields, tuple(self)))
    return kind


def make_named_tuple(name, fields, elements):
    return named_tuple(name, fields)._make(elements)


cdef object contents_of(value, base):
    """What the base type holds of the value, as a plain value."""
    if base is tuple:
        return tuple(tuple.__iter__(value))
    if base is object:
        return None
    if base is str:
        return str.__str__(value)
    if base is int:
        return int.__int__(value)
    if base is float:
        return float.__float__(value)
    if base is bytes or base is bytearray:
        return bytes(memoryview(value))
    if issubclass(base, dict):
        return dict(base.items(value))
    if base is list or base is deque:
        return list(base.__iter__(value))
    if base is set or base is frozenset:
        return set(base.__iter__(value))
    if base is DECIMAL:
        return DECIMAL(value)
    if base is DATE:
        return DATE(value.year, value.month, value.day)
    return with_nanoseconds(value, nanoseconds_of(value))


cdef object instance_of(kind, base, contents, option):
    """Undoes `contents_of` and `option_of`."""
    if base is object:
        return object.__new__(kind)
    if type(contents) is not PLAIN_BASES.get(base, base) and not isinstance(contents, NANOS):
        raise TypeError(f"{type_name(contents)} is not what {kind.__name__} holds")
    if base is DATE:
        return DATE.__new__(kind, contents.year, contents.month, contents.day)
    if base is DATETIME or base is TIME or base is TIMEDELTA:
        return with_nanoseconds(contents, 0, kind)
    if base.__hash__ is not None:
        return base.__new__(kind, contents)
    value = base.__new__(kind)
    if base is OrderedDict:
        for name, element in contents.items():
            OrderedDict.__setitem__(value, name, element)
    elif base is defaultdict:
        defaultdict.__init__(value, factory_named(option), contents)
    elif base is deque:
        deque.__init__(value, contents, option)
    else:
        (dict if base is Counter else base).__init__(value, contents)
    return value


cdef dict PLAIN_BASES = {
    bytearray: bytes, frozenset: set, deque: list, Counter: dict, OrderedDict: dict, defaultdict: dict,
}


cdef object option_of(value, base):
    """A deque's bound, or the name of a defaultdict's factory."""
    if base is deque:
        return value.maxlen
    if base is not defaultdict or value.default_factory is None:
        return None
    factory = value.default_factory
    if isinstance(factory, type):
        return layout_of(factory).name or b""
    if type(factory) is FunctionType and factory.__name__ != "<lambda>":
        return function_name(factory)
    return b""


@lru_cache(MAX_LAYOUTS)
def function_name(function):
    return (name_of(function) or "").encode()


cdef object factory_named(bytes name):
    if not name:
        return None if name is None else lost_factory
    module_name, path, _ = parse_name(name.decode())
    factory = find_named(module_name, path)
    return factory if isinstance(factory, (type, FunctionType)) else lost_factory


class MissingKey(PairError, KeyError):
    __str__ = PairError.__str__  # KeyError's would put the message in quotes


def lost_factory():
    raise MissingKey(
        "a defaultdict was asked for a missing key, but its factory could not be sent with it;"
        " in place of a lambda, give it a function that is defined at the top of a module"
    )


cdef object attributes_of(value, Layout layout):
    """Returns a dict of attributes, None if there are none, or True if `value.__dict__ is value`."""
    own = object.__getattribute__(value, "__dict__") if type(value).__dictoffset__ else None
    if own is value:
        return True
    if not own and not layout.slots:
        return None
    cdef dict attributes = dict(own or ())
    attributes.pop("__orig_class__", None)  # `Box[int](...)` leaves this note for type checkers
    for name, slot in layout.slots.items():
        try:
            attributes[name] = slot.__get__(value)
        except AttributeError:
            pass  # it has not been set
    return attributes


cdef int set_attributes(value, Layout layout, attributes) except -1:
    if attributes is True:
        object.__setattr__(value, "__dict__", value)
    elif attributes is not None:
        for name, attribute in (<dict?>attributes).items():
            if name in layout.slots:
                layout.slots[name].__set__(value, attribute)
            else:
                object.__getattribute__(value, "__dict__")[name] = attribute
    return 0


cdef object member_of(kind, identity):
    """An enum's member by its name, or a combination of flags by its value in a tuple."""
    if type(identity) is str:
        return kind.__members__[identity]
    (value,) = <tuple?>identity
    return kind(value)


cdef object identity_of(member):
    return member._name_ if member._name_ in type(member)._member_map_ else (member._value_,)


cdef object python_scalar_of(value):
    """Converts a NumPy or pandas scalar to a Python one, and returns anything else unchanged."""
    library = layout_of(type(value)).library
    if library == "numpy":
        return arrays().python_scalar(value) if arrays().is_scalar(value) else value
    if library == "pandas":
        pandas = sys.modules["pandas"]
        if value is pandas.NaT or value is pandas.NA:
            return None
        return with_nanoseconds(value, nanoseconds_of(value))
    return value


cdef object ARRAYS = None


cdef object arrays():
    """Imports `mrkube.kernel.arrays` on first use, because that module imports NumPy."""
    global ARRAYS
    if ARRAYS is None:
        ARRAYS = import_module("mrkube.kernel.arrays")
    return ARRAYS


cdef bint is_array(value) except -1:
    return layout_of(type(value)).library == "numpy" and arrays().is_array(value)


cdef bint is_uuid(value) except -1:
    return layout_of(type(value)).library == "uuid"


cdef object new_uuid(Span* source):
    from uuid import UUID  # It is imported late so that a slot starts sooner.
    return UUID(bytes=to_bytes(span(take(source, 16), 16)))


cdef frozenset PLAIN = frozenset({
    type(None), bool, int, float, Decimal, str, bytes, date, datetime, time, timedelta, *NANOS,
    tuple, list, dict,
})


cpdef object plain_form(value):
    """What an output format writes for the value: a UUID, or one of PLAIN. Elements stay as they are."""
    kind = type(value)
    if kind in PLAIN:
        return value
    if kind is set:
        return sorted(value, key=set_order)
    if type(scalar := python_scalar_of(value)) is not kind:
        return plain_form(scalar)
    if is_uuid(value):
        return value
    if is_array(value):
        return plain_form(arrays().as_list(value))
    cdef Layout layout = layout_of(kind)
    if layout.is_enum and layout.base is object:
        return plain_form(value._value_)
    if layout.is_dataclass and layout.base is object:
        return {name: getattr(value, name, None) for name in layout.fields}
    if layout.plain_name is not None:
        return dict(zip(layout.fields, tuple.__iter__(value)))
    if layout.base is object:
        raise unsupported(value)
    if isinstance(value, dict):
        return dict(value.items())
    return plain_form(contents_of(value, layout.base))


class Unsupported(PairError):
    pass


cdef object unsupported(value):
    return Unsupported(
        f"{type_name(value)} is not a type that a pair can hold; use None, a number, str, bytes,"
        " a date or time, UUID, tuple, list, dict, set, a dataclass, an enum or a NumPy array"
    )
