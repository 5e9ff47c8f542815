"""Reduces garbage collection, which otherwise takes half of the driver's CPU time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# A job record is tens of thousands of acyclic objects. At this threshold it is freed before a collection.
GC_ALLOCATION_THRESHOLD = 100_000


@contextmanager
def raise_gc_threshold() -> Iterator[None]:
    previous_thresholds = gc.get_threshold()
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*previous_thresholds)
