"""Garbage collector settings for this package's entry points."""

import gc

# At a threshold of 700, collections during imports take a fifth of the startup time.
GC_ALLOCATION_THRESHOLD = 100_000


def set_gc_threshold() -> None:
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
