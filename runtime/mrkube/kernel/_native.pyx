# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: auto_pickle=False, initializedcheck=False
"""The data plane: all that happens once per pair, other than the user's own functions.

The files below are one module so that the C compiler can inline across them. In this order,
each uses only those before it.
"""

cimport cython
from cpython.buffer cimport PyBUF_READ
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.conversion cimport Py_DTSF_ADD_DOT_0, PyOS_double_to_string
from cpython.exc cimport (
    PyErr_ExceptionMatches, PyErr_Fetch, PyErr_NormalizeException, PyErr_Occurred, PyErr_SetFromErrno,
)
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.genobject cimport PyGen_CheckExact
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc, PyMem_Realloc
from cpython.memoryview cimport PyMemoryView_FromMemory
from cpython.ref cimport Py_DECREF, Py_INCREF, Py_XDECREF, PyObject
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE, PyTuple_New, PyTuple_SET_ITEM
from cpython.unicode cimport (
    PyUnicode_1BYTE_DATA, PyUnicode_AsEncodedString, PyUnicode_DecodeUTF8, PyUnicode_FindChar,
    PyUnicode_GET_LENGTH, PyUnicode_New, PyUnicode_Substring,
)
from libc.math cimport INFINITY, floor, isfinite, isnan, nextafter
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, memmove, memset, strcmp, strlen
from posix.unistd cimport pread, pwrite

import json
import reprlib
import sys
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import MAX_EMAX, MIN_EMIN, ROUND_FLOOR, Context, Decimal, Inexact, InvalidOperation
from enum import Enum
from functools import lru_cache
from hashlib import blake2b
from importlib import import_module
from itertools import islice
from keyword import iskeyword
from opcode import opmap
from operator import index
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType

from zlib_ng.zlib_ng import crc32

from mrkube.kernel.nanoseconds import (
    NanoDatetime, NanoTime, NanoTimedelta, duration, iso_duration, nanoseconds_of,
    total_nanoseconds, with_nanoseconds,
)
from mrkube.kernel.stand_ins import stand_in

include "buffer.pxi"
include "types.pxi"
include "classes.pxi"
include "keys.pxi"
include "values.pxi"
include "json.pxi"
include "encoded.pxi"
include "columns.pxi"
include "gauge.pxi"
include "sink.pxi"
include "table.pxi"
include "sort.pxi"
include "fold.pxi"
include "collect.pxi"
include "runs.pxi"
include "merge.pxi"
include "reduce.pxi"
include "writers.pxi"
include "held.pxi"
include "lines.pxi"
include "csv.pxi"
include "rows.pxi"
include "audit.pxi"
