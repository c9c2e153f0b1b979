"""A memory database for robots: durable, quick to recall, and able to sleep, forget and dream.

with dormouse.open("robot.mem", modalities={"visual": (512, "cosine")}) as store:
    store.remember({"visual": view}, tags=["kitchen"])
    hits = store.recall("visual", view, k=5, tag="kitchen")
    store.nrem()
"""

from ._care import salvage, verify
from ._encoder import Encoder
from ._native import VERSION, Hit, Table
from ._night import Night, Sample, Scene
from ._query import Filter, Listing, Options
from ._reading import Snapshot
from ._records import (
    Changes,
    Damage,
    Details,
    Dream,
    Eviction,
    Explanation,
    Forecast,
    Memory,
    Merges,
    Modality,
    Payload,
    Removals,
    Salvage,
    Settings,
    Stats,
    Steps,
    Verification,
)
from ._replay import Batch, Replay
from ._sharing import Claim, Follower
from ._store import Store, open
from ._transaction import Recorder, Transaction
from ._vectors import Vectors
from .errors import (
    AmbiguousFrameError,
    BacklogFullError,
    BudgetFullError,
    BusyError,
    ClosedError,
    ConditionError,
    DamagedError,
    DiskFullError,
    EncoderError,
    Error,
    FailedError,
    ForkedError,
    InvalidError,
    IoError,
    LockedError,
    NewerFormatError,
    NotAStoreError,
    ReadOnlyError,
    TooLargeError,
    UnknownIdError,
    UnknownKeyError,
    UnknownModalityError,
    WouldRemoveError,
    WrongEncoderError,
    WrongWidthError,
)

__version__ = VERSION
__all__ = [
    "AmbiguousFrameError",
    "BacklogFullError",
    "Batch",
    "BudgetFullError",
    "BusyError",
    "Changes",
    "Claim",
    "ClosedError",
    "ConditionError",
    "Damage",
    "DamagedError",
    "Details",
    "DiskFullError",
    "Dream",
    "Encoder",
    "EncoderError",
    "Error",
    "Eviction",
    "Explanation",
    "FailedError",
    "Filter",
    "Follower",
    "Forecast",
    "ForkedError",
    "Hit",
    "InvalidError",
    "IoError",
    "Listing",
    "LockedError",
    "Memory",
    "Merges",
    "Modality",
    "NewerFormatError",
    "Night",
    "NotAStoreError",
    "Options",
    "Payload",
    "ReadOnlyError",
    "Recorder",
    "Removals",
    "Replay",
    "Salvage",
    "Sample",
    "Scene",
    "Settings",
    "Snapshot",
    "Stats",
    "Steps",
    "Store",
    "Table",
    "TooLargeError",
    "Transaction",
    "UnknownIdError",
    "UnknownKeyError",
    "UnknownModalityError",
    "Vectors",
    "Verification",
    "WouldRemoveError",
    "WrongEncoderError",
    "WrongWidthError",
    "open",
    "salvage",
    "verify",
]
