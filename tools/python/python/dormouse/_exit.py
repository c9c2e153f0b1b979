"""Committing the recorders' queued writes when Python exits, since it may never run their destructors.

The stores stay open, since other exit handlers may yet use them. From then on a recorder commits each write at once.
"""

import atexit
import logging
import multiprocessing.util
import os
import weakref

from . import _native
from .errors import Error

has_begun = False
_hooked_process = 0
_stores: weakref.WeakSet[_native.Store] = weakref.WeakSet()


def watch(store: _native.Store) -> None:
    global _hooked_process
    _stores.add(store)
    # A forked worker ends without running `atexit`, and starts without its parent's finalizers.
    if multiprocessing.parent_process() and _hooked_process != os.getpid():
        _hooked_process = os.getpid()
        multiprocessing.util.Finalize(None, _flush_all, exitpriority=0)


@atexit.register
def _flush_all() -> None:
    global has_begun
    has_begun = True
    for store in [store for store in _stores if store.is_open()]:
        try:
            store.flush()
        except Error as error:
            logging.getLogger("dormouse").error("recorded writes to %s are lost: %s", store.path, error)
