"""SQLite, set up to be as durable as Dormouse."""

import apsw

from .measure import Bench


def durable(database: apsw.Connection) -> apsw.Connection:
    database.pragma("journal_mode", "wal")
    database.pragma("synchronous", "full")
    return database


def new_database(bench: Bench) -> apsw.Connection:
    """Its cache of 1 GB holds the whole database."""
    database = durable(apsw.Connection(str(bench.scratch("sqlite") / "memories")))
    database.pragma("cache_size", -1_000_000)
    return database
