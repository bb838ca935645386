# How far an attempt has come, and where its time goes.
#
# Reading a clock for each pair would cost more than the pair does. So the code only stores its
# current activity. A thread that needs no GIL samples that, and adds the elapsed time to its total.

cdef extern from *:
    """
    #include <pthread.h>
    #include <sched.h>
    #include <signal.h>
    #include <time.h>

    static int64_t nanoseconds_now(void) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        return now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
    }

    static volatile unsigned long sampler;  /* the sampling thread's native id */

    /* The first cell holds the current activity. The others hold each activity's nanoseconds. */
    static void* sample_activity(void* given) {
        volatile int64_t* cells = given;
        const struct timespec pause = {0, 5000000};
        sampler = PyThread_get_thread_native_id();
        for (int64_t before = nanoseconds_now(), now;; before = now) {
            nanosleep(&pause, NULL);
            now = nanoseconds_now();
            cells[1 + cells[0]] += now - before;
        }
        return NULL;
    }

    static unsigned long start_sampling(int64_t* cells) {
        pthread_t thread;
        sigset_t all, before;
        sigfillset(&all);  /* The new thread blocks all signals, so that other threads get them. */
        pthread_sigmask(SIG_SETMASK, &all, &before);
        if (!sampler && pthread_create(&thread, NULL, sample_activity, cells) == 0)
            while (!sampler)
                sched_yield();
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        return sampler;
    }
    """
    unsigned long start_sampling(int64_t* cells)


cpdef enum Activity:
    IDLE
    LOADING
    READING
    MAPPER
    BUFFERING
    COMBINER
    PARTITIONER
    SHUFFLE
    REDUCER
    WRITING
    CACHE


# This can be global because a process runs one attempt at a time.
cdef int64_t[2 + <int>CACHE] activity_cells


cdef inline int64_t switch_to(int64_t activity) noexcept:
    """Sets the current activity, and returns the previous one."""
    cdef int64_t before = activity_cells[0]
    activity_cells[0] = activity
    return before


@cython.final
cdef class timed:
    """Time inside `with timed(activity)` counts for that activity, unless nested code sets another."""

    cdef int64_t activity

    def __cinit__(self, Activity activity):
        self.activity = activity

    def __enter__(self):
        self.activity = switch_to(self.activity)

    def __exit__(self, *error):
        self.activity = switch_to(self.activity)


def start_sampler():
    """Starts the sampling thread, once per process. Returns its native id, or 0 if it cannot start."""
    return start_sampling(activity_cells)


def current_activity():
    return Activity(activity_cells[0])


def seconds_by_activity():
    return [activity_cells[1 + activity] / 1e9 for activity in range(1 + <int>CACHE)]


@cython.final
cdef class Gauge:
    """How far an attempt has come, in memory that its worker can read after a hang or a crash."""

    cdef int64_t[::1] memory
    cdef int64_t* cells

    SIZE = 6 * sizeof(int64_t)

    def __cinit__(self, memory=None):
        given = memoryview(bytearray(self.SIZE) if memory is None else memory)
        self.memory = given[:self.SIZE].cast("q", [6])
        self.cells = &self.memory[0]

    cpdef inline void beat(self) noexcept:
        self.cells[0] += 1

    def note_counter_update(self):
        """Notes that the user's code updated a counter, which is a sign of life but not of progress."""
        self.cells[3] += 1

    cdef inline int64_t counter_updates(self) noexcept:
        return self.cells[3]

    cpdef inline void set_place(self, int64_t piece, int64_t record) noexcept:
        """Notes which record the mapper is processing. Record 0 means none."""
        self.cells[1] = piece
        self.cells[2] = record

    @property
    def samplers(self):
        """The ids of the two threads that only measure. Their CPU time is no sign of life."""
        return self.cells[4], self.cells[5]

    @samplers.setter
    def samplers(self, ids):
        self.cells[4], self.cells[5] = ids

    @property
    def beats(self):
        return self.cells[0] + self.cells[3]

    @property
    def progress(self):
        return self.cells[0]

    @property
    def place(self):
        return (self.cells[1], self.cells[2]) if self.cells[2] else None
