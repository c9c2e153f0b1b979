"""One class for each of the engine's errors. A write that fails changes nothing, except as `IoError` says."""


class Error(Exception):
    """The base class of every error that Dormouse raises, except `TypeError` and `MemoryError`."""


class InvalidError(Error, ValueError):
    """An argument cannot be used."""


class WrongWidthError(InvalidError):
    """A vector is longer or shorter than its modality's width."""


class WrongEncoderError(InvalidError):
    """The modality holds vectors of another encoder, and distances between the two mean nothing."""


class EncoderError(Error):
    """A model cannot be found, downloaded or read."""


class TooLargeError(InvalidError):
    """An argument is past one of the engine's limits."""


class UnknownModalityError(InvalidError, LookupError):
    """The store has no modality of this name."""


class ConditionError(InvalidError):
    """A condition has a mistake. The message shows where."""

    position: int
    """The character of the condition at which it is, counted from 1."""


class AmbiguousFrameError(InvalidError):
    """Places in different frames would be compared or moved as one. Choose one with `frame=`."""

    frames: list[str]
    """Those to choose from. "" stands for places that have no frame."""


class UnknownKeyError(Error, KeyError):
    """No memory has this key."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes.


class UnknownIdError(Error, KeyError):
    """No memory has this id: it never existed, or is forgotten."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes.


class NotAStoreError(Error):
    """The path holds no store, and none was made there."""


class NewerFormatError(Error):
    """A later release wrote the store. It is left untouched."""


class LockedError(Error):
    """Another writer has the store open and one of the two must be the only one, or a claim is held."""


class BusyError(Error, TimeoutError):
    """Another process has not ended its commit within `busy_timeout`. Nothing was written."""


class ReadOnlyError(Error):
    """The store was opened for reading."""


class ClosedError(Error, ValueError):
    """The store has been closed."""


class ForkedError(Error, RuntimeError):
    """The store was opened by the process that this one was forked from."""


class DamagedError(Error):
    """Stored bytes fail their checksum or are missing. A damaged record is set aside, and costs only itself."""


class DiskFullError(Error, OSError):
    """The disk has no room for the write. Forgetting still works, and frees some."""


class BudgetFullError(Error):
    """What cannot be forgotten leaves no room for the write within the budget, or states leave none for memories."""


class WouldRemoveError(Error):
    """New settings would remove memories, dreams or steps at once, and `force=True` was not given."""


class BacklogFullError(Error):
    """The recorder is given writes faster than the disk takes them. This one was not queued."""


class IoError(Error, OSError):
    """The operating system refused. If that was in mid-commit, the commit may be found, whole, after reopening."""


class FailedError(Error):
    """A commit has failed midway, so the store takes no writes until it is reopened. Reading still works."""
