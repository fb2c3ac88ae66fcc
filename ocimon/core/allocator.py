"""These functions give memory back. Allocators would keep the space that a reply's large JSON took."""

import ctypes
import sys

import pyarrow as pa

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None


def use_one_heap() -> None:
    """This makes all threads share one heap, or each that ever read a reply would keep its own."""
    pa.set_memory_pool(pa.system_memory_pool())
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 128 * 1024)


def return_freed_memory() -> None:
    if trim := getattr(_LIBC, "malloc_trim", None):
        trim(0)
