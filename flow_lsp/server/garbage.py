"""Collecting cycles takes longer than a keystroke may, so it is put off to a pause in typing."""

import gc

_OBJECTS_IN_A_PAUSE = 10_000
_OBJECTS_AT_ANY_TIME = 200_000
_COLLECTIONS_PER_FULL_ONE = 20


def defer_collection() -> None:
    gc.freeze()  # Modules are never freed, and each full collection would walk them.
    gc.set_threshold(_OBJECTS_AT_ANY_TIME, 2, 2)


def is_due() -> bool:
    return gc.get_count()[0] > _OBJECTS_IN_A_PAUSE


def collect() -> None:
    gc.collect(2 if gc.get_count()[2] >= _COLLECTIONS_PER_FULL_ONE else 1)


def collect_young() -> None:
    """Collect the youngest objects, so that garbage never adds up to a long collection."""
    gc.collect(0)
