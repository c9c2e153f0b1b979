"""The rows of the table of every feature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import yardsticks
from .inputs import Inputs
from .interfaces import CLI, PAGE, PYTHON, RUST, C

LIBRARIES, ALL = (RUST, PYTHON, C), (RUST, CLI, PYTHON, C)


@dataclass(frozen=True)
class Feature:
    name: str  # by which each interface knows it
    work: str
    beside: str
    yardstick: Sequence[Callable[[Inputs], float]]  # Their seconds are added up.
    interfaces: Sequence[str] = ALL
    store: Callable[[Inputs], Path] = Inputs.tagged_store  # the store that it starts from
    rows: str = "query"  # which of `Inputs.matrices` it writes or searches for
    writes: bool = False


FEATURES = [
    # Searching
    Feature("start", "Open, up to the first answer", "hnswlib", [yardsticks.hnswlib_start]),
    Feature("recall", "1,000 recalls", "hnswlib, loaded, on one core", [yardsticks.hnswlib_recall]),
    Feature(
        "recall-cores", "1,000 recalls on all cores", "hnswlib, loaded", [yardsticks.hnswlib_recall_on_all_cores], [CLI]
    ),
    Feature(
        "start-recall",
        "1,000 recalls, from the start",
        "hnswlib, with its load",
        [yardsticks.hnswlib_load_and_recall],
        [CLI],
    ),
    Feature("tag", "1,000 recalls among a twentieth, by tag", "NumPy", [yardsticks.numpy_tag]),
    Feature("where", "1,000 recalls by a condition", "NumPy", [yardsticks.numpy_where], store=Inputs.patrol_store),
    Feature("near", "1,000 recalls near a spot", "NumPy", [yardsticks.numpy_near], store=Inputs.patrol_store),
    Feature(
        "visits",
        "100 recalls of 10 visits",
        "hnswlib's 640 nearest",
        [yardsticks.hnswlib_visits],
        (RUST, CLI),
        Inputs.patrol_store,
        "few",
    ),
    # Listing
    Feature("list", "List all", "SQLite, 4 columns", [yardsticks.sqlite_list]),
    Feature("list-json", "List all as JSON Lines", "SQLite, the same keys", [yardsticks.sqlite_list_json], [CLI]),
    Feature(
        "newest", "The newest 10 that meet a condition", "SQLite", [yardsticks.sqlite_newest], store=Inputs.patrol_store
    ),
    Feature("nearest", "The 10 nearest to a spot", "SQLite", [yardsticks.sqlite_nearest], store=Inputs.patrol_store),
    Feature("count", "Count by a condition", "SQLite", [yardsticks.sqlite_count], (*ALL, PAGE), Inputs.patrol_store),
    Feature(
        "count-by",
        "Count for each room",
        "SQLite",
        [yardsticks.sqlite_count_by],
        (RUST, CLI, PYTHON),
        Inputs.patrol_store,
    ),
    Feature("first-view", "The first view's data, from the start", "SQLite", [yardsticks.sqlite_timeline], [PAGE]),
    Feature("click", "A memory and its nearest", "NumPy", [yardsticks.numpy_scan], [PAGE]),
    # Writing
    Feature(
        "load", "Load and index", "hnswlib", [yardsticks.hnswlib_build], ALL, Inputs.empty_store, "base", writes=True
    ),
    Feature(
        "write-one", "One command that writes", "SQLite", [yardsticks.sqlite_write_one], [CLI], rows="one", writes=True
    ),
    Feature("write", "100 durable writes", "SQLite", [yardsticks.sqlite_write], rows="few", writes=True),
    Feature(
        "writers",
        "100 writes by two writers in turn",
        "SQLite",
        [yardsticks.sqlite_writers],
        LIBRARIES,
        rows="few",
        writes=True,
    ),
    Feature(
        "checkpoint", "A checkpoint of 80 bytes a row", "Writing it", [yardsticks.write_state], LIBRARIES, writes=True
    ),
    Feature(
        "update",
        "Update a twentieth by a condition",
        "SQLite",
        [yardsticks.sqlite_update],
        store=Inputs.patrol_store,
        writes=True,
    ),
    Feature("move", "Move all poses", "SQLite", [yardsticks.sqlite_move], store=Inputs.patrol_store, writes=True),
    Feature("forget", "Forget a twentieth", "SQLite", [yardsticks.sqlite_forget], writes=True),
    Feature(
        "push-steps", "Commit a day as steps", "SQLite", [yardsticks.sqlite_day], LIBRARIES, rows="day", writes=True
    ),
    Feature(
        "draw-steps",
        "Draw 1,000 batches of 256 steps",
        "NumPy, with no priorities",
        [yardsticks.numpy_draw],
        LIBRARIES,
        Inputs.steps_store,
    ),
    # Sleep and forgetting
    Feature("forecast", "Forecast a night", "SQLite", [yardsticks.sqlite_fade], (*ALL, PAGE)),
    Feature(
        "nrem",
        "NREM after a day",
        "SQLite, hnswlib",
        [yardsticks.sqlite_fade, yardsticks.hnswlib_add_day],
        store=Inputs.evening_store,
        writes=True,
    ),
    Feature("rem", "100 dreams", "SQLite", [yardsticks.sqlite_write], store=Inputs.morning_store, writes=True),
    Feature(
        "merge",
        "The first night of merging",
        "hnswlib",
        [yardsticks.hnswlib_search_all],
        [RUST],  # It is slow, and every interface makes the same call as for "nrem".
        store=Inputs.merging_store,
        writes=True,
    ),
    Feature(
        "known",
        "1,000 writes of known things",
        "SQLite, hnswlib",
        [yardsticks.sqlite_reinforce, yardsticks.hnswlib_recall],
        ALL,
        Inputs.merging_store,
        "known",
        writes=True,
    ),
    Feature(
        "evict",
        "Write a day into a full budget",
        "SQLite, hnswlib",
        [yardsticks.sqlite_evict, yardsticks.hnswlib_search_day],
        ALL,
        Inputs.full_store,
        "day",
        writes=True,
    ),
    # Files
    Feature("verify", "Verify", "Reading the files", [yardsticks.read_store], (RUST, CLI, PYTHON)),
    Feature("backup", "Back up", "Copying them", [yardsticks.copy_store]),
    Feature("export-npy", "Export `.npy`", "Writing it", [yardsticks.write_matrix], [CLI]),
    Feature("export-jsonl", "Export `.jsonl`", "orjson", [yardsticks.orjson_write], [CLI]),
    Feature(
        "import-jsonl",
        "Import `.jsonl`, and index",
        "orjson, hnswlib",
        [yardsticks.orjson_read, yardsticks.hnswlib_build],
        [CLI],
    ),
    Feature("push", "The first push to a folder", "Copying the files", [yardsticks.copy_store], [CLI]),
    Feature(
        "push-again",
        "A push after a day and a night",
        "Copying the files",
        [yardsticks.copy_store],
        [CLI],
        rows="day",
        writes=True,
    ),
    Feature("pull", "Pull, and index", "Copying, hnswlib", [yardsticks.copy_store, yardsticks.hnswlib_build], [CLI]),
]
