# An audit hook that filters events in C, and calls Python for only a few. Every call of id() raises
# an audit event, so a hook written in Python would make copy.deepcopy take twice as long.

cdef extern from "Python.h":
    int PySys_AddAuditHook(int (*hook)(const char*, object, void*) except -1, void* data) except -1
    void* PyInterpreterState_Get()

cdef tuple audited_events = ()
cdef object audit_hook = None


def add_audit_hook(events, hook):
    """Like sys.addaudithook, but only for these events. A process may call it once."""
    global audited_events, audit_hook
    assert audit_hook is None
    audited_events, audit_hook = tuple(event.encode() for event in events), hook
    PySys_AddAuditHook(filter_audit_event, PyInterpreterState_Get())


cdef int filter_audit_event(const char* event, object arguments, void* interpreter) except -1:
    cdef const char* wanted
    if PyInterpreterState_Get() != interpreter:
        return 0
    for name in audited_events:
        wanted = PyBytes_AS_STRING(name)
        if wanted[0] == event[0] and strcmp(wanted, event) == 0:
            audit_hook(event.decode("ascii"), arguments)
    return 0
