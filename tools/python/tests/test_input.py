"""Input as users have it gets the right result, or an error that names the cause."""

import pickle
from collections.abc import Callable
from datetime import datetime
from typing import Any

import numpy as np
import pytest

import dormouse
from conftest import Script
from dormouse import InvalidError, Store, UnknownIdError

MATRIX = np.arange(12, dtype=np.float32).reshape(3, 4)
VIEW = [1, 2, 3, 4]
SEEN = {"visual": VIEW}


def tensor(dtype: str) -> Any:
    torch = pytest.importorskip("torch")
    return torch.tensor(MATRIX, dtype=getattr(torch, dtype), requires_grad=dtype != "int64")


FORMS: dict[str, Callable[[], Any]] = {
    "list": MATRIX.tolist,
    "rows": lambda: list(MATRIX),
    **{kind: MATRIX.astype(kind).copy for kind in ("f8", "f2", "i8", "u1", ">f4", ">f8")},
    "fortran": lambda: np.asfortranarray(MATRIX),
    "strided": lambda: np.repeat(MATRIX, 2, axis=1)[:, ::2],
    "reversed": lambda: MATRIX[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda: np.frombuffer(MATRIX.tobytes(), np.float32).reshape(3, 4),
    "unaligned": lambda: np.frombuffer(bytearray(b"x" + MATRIX.tobytes()), np.float32, offset=1).reshape(3, 4),
    "torch": lambda: tensor("float32"),
    "torch-bfloat16": lambda: tensor("bfloat16"),
    "torch-int": lambda: tensor("int64"),
}


@pytest.mark.parametrize("form", FORMS)
def test_arrays_of_any_layout_mean_the_same(store: Store, form: str) -> None:
    matrix = FORMS[form]()
    ids = store.remember_many({"visual": matrix})
    assert [store.get(id).vectors["visual"].tolist() for id in ids] == MATRIX.tolist()
    assert store.recall_many("visual", matrix, k=1)[0].tolist() == [[1], [2], [3]]
    assert store.recall("visual", matrix[1], k=1) == store.recall("visual", matrix[1:2], k=1) == [dormouse.Hit(2, 0)]
    assert store.get(store.remember({"visual": matrix[2]})).vectors["visual"].tolist() == MATRIX[2].tolist()


def test_a_float32_matrix_is_not_copied(script: Script) -> None:
    peak = script("""
        import numpy, tracemalloc
        store, matrix = dormouse.open(path, {"wide": (1000, "l2")}), numpy.ones((1000, 1000), "f4")
        tracemalloc.start()
        store.remember_many({"wide": matrix})
        print(tracemalloc.get_traced_memory()[1])
    """)
    assert int(peak) < 1_000_000


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_one_place_or_payload_serves_a_whole_batch(store: Store, rows: int) -> None:
    ids = store.remember_many({"visual": MATRIX[:rows]}, places=(2.0, 1.5), payloads=("text/plain", b"hi"))
    assert [(memory.place, memory.payload) for memory in map(store.get, ids)] == [
        ((2.0, 1.5), ("text/plain", b"hi"))
    ] * rows


def test_what_a_store_gives_back_serves_as_ids(store: Store) -> None:
    store.remember_many({"visual": MATRIX}, tags=["hall", "hall", "porch"])
    store.pin(store.recall_many("visual", MATRIX[1:], k=1)[0])
    assert [memory.pinned for memory in store.list()] == [False, True, True]
    store.forget(store.list(tag="hall"))
    assert list(store) == [3]


REFUSALS: list[tuple[Callable[[Any], object], type[Exception], str]] = [
    (
        lambda store: store.remember({"visual": [1, 2]}),
        dormouse.WrongWidthError,
        "has width 4, but the vector has width 2",
    ),
    (lambda store: store.remember({"smell": [1]}), dormouse.UnknownModalityError, "smell"),
    (lambda store: store.remember({"visual": [1, np.nan, 3, 4]}), InvalidError, "NaN at index 1"),
    (lambda store: store.remember({"visual": [1e300, 2, 3, 4]}), InvalidError, "inf at index 0"),
    (lambda store: store.remember({"audio": [0, 0]}), InvalidError, "all zeros"),
    (lambda store: store.remember({"visual": np.ones((2, 2))}), InvalidError, r"shape \(2, 2\)"),
    (lambda store: store.remember({"visual": 1.0}), InvalidError, r"shape \(\)"),
    (lambda store: store.remember({"visual": list("1234")}), TypeError, "real numbers"),
    (lambda store: store.remember({"visual": np.ones(4, complex)}), TypeError, "real numbers"),
    (lambda store: store.remember({"visual": np.ma.masked_equal(VIEW, 2)}), InvalidError, "masked"),
    (lambda store: store.remember(np.ones(4)), TypeError, "dict by modality"),
    (lambda store: store.remember(), InvalidError, "is empty"),
    (lambda store: store.remember(SEEN, time=datetime(2030, 1, 1)), InvalidError, "no time zone"),
    (lambda store: store.remember(SEEN, time=1.7e18), InvalidError, "not Unix seconds"),
    (lambda store: store.remember(SEEN, time=np.datetime64("NaT", "s")), InvalidError, "NaT"),
    (lambda store: store.remember(SEEN, time=np.datetime64("3000")), InvalidError, "1678 to 2261"),
    (lambda store: store.remember(SEEN, time="today"), TypeError, "a time must be"),
    (lambda store: store.remember(SEEN, place=[1]), InvalidError, "a place is"),
    (lambda store: store.remember(SEEN, episode=-1), InvalidError, "an episode is -1"),
    (lambda store: store.remember(SEEN, key=7), TypeError, "key: "),
    (lambda store: store.remember(SEEN, tags=[7]), TypeError, "tags: "),
    (lambda store: store.remember(SEEN, tags={"room": "hall"}), TypeError, "tags are strings"),
    (lambda store: store.remember(SEEN, payload=b"xx"), TypeError, "media_type, bytes"),
    (lambda store: store.remember(SEEN, note="x" * 2**21), dormouse.TooLargeError, "note"),
    (lambda store: store.remember(SEEN, encoders={"visual": "v2"}), dormouse.WrongEncoderError, "v2"),
    (lambda store: store.remember_many({}), InvalidError, "at least one modality"),
    (lambda store: store.remember_many(SEEN), InvalidError, r"must be \(rows, width\)"),
    (lambda store: store.remember_many({"visual": MATRIX.T}), dormouse.WrongWidthError, "width 3"),
    (lambda store: store.remember_many({"visual": [VIEW, [1]]}), InvalidError, "no regular array"),
    (lambda store: store.remember_many({"visual": [VIEW, [np.inf] * 4]}), InvalidError, "row 1"),
    (lambda store: store.remember_many({"visual": MATRIX, "audio": np.ones((6, 1))}), InvalidError, "equally many"),
    (lambda store: store.remember_many({"visual": MATRIX}, notes=["a", "b"]), InvalidError, "3 rows, but 2"),
    (lambda store: store.remember_many({"visual": MATRIX}, keys="abc"), InvalidError, "keys are unique"),
    (lambda store: store.remember_many({"visual": MATRIX}, tags={"a", "b", "c"}), TypeError, "order of the rows"),
    (lambda store: store.get(-1), UnknownIdError, "^no memory has id -1$"),
    (lambda store: store.forget([1, -1]), UnknownIdError, "-1"),
    (lambda store: store.forget(1.0), TypeError, "integer"),
    (lambda store: store.forget([True]), TypeError, "integer"),
    (lambda store: store.forget(np.array([True])), TypeError, "integer"),
    (lambda store: store.forget("door"), TypeError, "find"),
    (lambda store: store.put_state("brain", 5), TypeError, "bytes-like"),
    (lambda store: store.put_state("brain", np.array([{}])), TypeError, "only their addresses"),
    (lambda store: store.push_step([0], -1, 0), InvalidError, "action is -1"),
    (lambda store: store.push_step([0], 0.5, 0), TypeError, "action must be an integer"),
    (lambda store: store.recall("visual", VIEW, k=-1), InvalidError, "k is -1"),
    (lambda store: store.recall("visual", VIEW, recall=95), InvalidError, "recall is 95"),
    (lambda store: store.recall("visual", VIEW, recall="high"), TypeError, "recall: "),
    (lambda store: store.recall("visual", VIEW, tags="hall"), TypeError, "'tags'; the options are"),
    (lambda store: store.recall("visual", VIEW, near=(0, 0)), InvalidError, "go together"),
    (lambda store: store.recall("visual", VIEW, dreams="no"), InvalidError, "dreams is 'no'"),
    (lambda store: store.recall("visual", VIEW, half_life=-1), InvalidError, "half-life"),
    (lambda store: store.recall("visual", VIEW, also={"audio": [1, 2]}), TypeError, "vector, weight"),
    (lambda store: store.recall_many("visual", MATRIX, threads=0), InvalidError, "threads is 0"),
    (lambda store: store.recall_many("visual", MATRIX, k=2**50), MemoryError, "allocate"),
    (lambda store: store.ids(recall=0.5), TypeError, "'recall'"),
    (lambda store: store.steps([5]), InvalidError, "5"),
    (lambda store: store.nrem(decay=-1), InvalidError, "decay is -1"),
    (lambda store: store.configure(decy=0.1), TypeError, "unknown setting 'decy'"),
    (lambda store: store.configure(bytes_max=-1), InvalidError, "bytes_max is -1"),
    (lambda store: store.define("smell", 3, "manhattan"), InvalidError, "unknown metric"),
    (lambda store: Store(store.path), TypeError, "dormouse.open"),
    (pickle.dumps, TypeError, "pass its path"),
]


@pytest.mark.parametrize(("call", "kind", "message"), REFUSALS, ids=[message for _, _, message in REFUSALS])
def test_bad_input_is_named_and_changes_nothing(
    store: Store, call: Callable[[Store], object], kind: type[Exception], message: str
) -> None:
    store.remember(SEEN)
    before = store.stats()
    with pytest.raises(kind, match=message):
        call(store)
    assert store.stats() == before
