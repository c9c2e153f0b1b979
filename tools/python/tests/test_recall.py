"""Queries, filters and ranks."""

import pickle
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import dormouse
from conftest import line
from dormouse import Explanation, Hit, InvalidError, Store

ORIGIN = np.zeros(4, np.float32)


@pytest.fixture
def filled(store: Store) -> Store:
    store.remember_many(
        {"visual": line(4), "audio": [[0, 1], [0, 1], [1, 0], [-1, 0]]},
        times=[100, 200, 300, 400],
        places=[(0, 0), (5, 0), (0, 1, 9), None],
        tags=[["a", "b"], "a", "b", None],
        scores=[1, 10, 1, 1],
    )
    return store


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"tag": None, "recall": None}, [1, 2, 3, 4]),
        ({"without_disk": None}, [1, 2, 3, 4]),
        ({"without_disk": True}, [1, 2, 3, 4]),
        ({"tag": "a"}, [1, 2]),
        ({"tag": ["a", "b"]}, [1]),
        ({"since": 200, "until": 300}, [2, 3]),
        ({"near": (0, 0), "within": 2}, [1, 3]),
        ({"near": (0, 0, 0), "within": 2}, [1]),
        ({"max_distance": 2.5}, [1, 2]),
        ({"dreams": "only"}, []),
        ({"score_weight": 5}, [2, 1, 3, 4]),
        ({"recency_weight": 10, "half_life": 1}, [4, 1, 2, 3]),
        ({"recency_weight": 10, "half_life": timedelta(seconds=1), "at": 300}, [3, 1, 2, 4]),
    ],
)
def test_options_work_alike_for_one_query_and_many(filled: Store, options: Any, expected: list[int]) -> None:
    assert [hit.id for hit in filled.recall("visual", ORIGIN, **options)] == expected
    assert [hit.id for hit in filled.explain("visual", ORIGIN, **options)[0]] == expected
    ids, distances = filled.recall_many("visual", [ORIGIN], k=5, **options)
    missing = 5 - len(expected)
    assert ids.tolist() == [expected + [-1] * missing]
    assert distances[0].tolist() == pytest.approx(expected + [np.inf] * missing, rel=0.01)


def test_modalities_blend_by_their_weighted_mean(filled: Store) -> None:
    [(id, distance)] = filled.recall("visual", ORIGIN, k=1, also={"audio": ([1, 0], 9)})
    assert (id, distance) == (3, pytest.approx(0.3, rel=0.01))
    ids, _ = filled.recall_many("visual", [ORIGIN] * 2, k=1, also={"audio": ([[1, 0], [-1, 0]], 9)})
    assert ids.tolist() == [[3], [4]]


@pytest.mark.parametrize("threads", [1, 3])
def test_an_exact_batch_agrees_with_numpy(store: Store, threads: int) -> None:
    base, queries = np.split(np.random.default_rng(0).normal(size=(3500, 4)), [3000])
    store.remember_many({"visual": base})
    store.compact()
    ids, distances = store.recall_many("visual", queries, k=5, exact=True, threads=threads)
    true = np.linalg.norm(queries[:, None] - base, axis=2)
    assert np.array_equal(np.sort(ids - 1), np.sort(true.argsort()[:, :5]))
    assert distances == pytest.approx(np.sort(true)[:, :5], rel=0.01)


def test_under_the_dot_product_the_greatest_product_is_nearest(path: Path) -> None:
    with dormouse.open(path, {"words": (2, "dot")}) as store:
        store.remember_many({"words": [[1, 1], [0, 0], [1, 2], [-1, 0]]})
    with dormouse.open(path) as store:
        assert store.modalities["words"].metric == "dot"
        assert store.recall("words", [1, 1], exact=True) == [Hit(3, -3), Hit(1, -2), Hit(2, 0), Hit(4, 1)]
        assert [hit.id for hit in store.recall("words", np.ones(2, np.float32), max_distance=-2.5)] == [3]
        ids, distances = store.recall_many("words", [[1, 1]], k=3, max_distance=-1, exact=True)
        assert (ids.tolist(), distances.tolist()) == ([[3, 1, -1]], [[-3, -2, np.inf]])


def test_an_explanation_names_the_path_and_counts_the_work(filled: Store) -> None:
    hits, exact = filled.snapshot().explain("visual", ORIGIN, k=2, exact=True)
    assert hits == filled.recall("visual", ORIGIN, k=2, exact=True)
    assert (exact.path, exact.vectors) == ("exact", 4) and exact.measured >= 2
    assert filled.explain("visual", ORIGIN, without_disk=True)[1].reads == 0
    assert filled.explain("visual", ORIGIN, also={"audio": ([1, 0], 1)})[1].path == "blend"
    with dormouse.open(filled.path, read_only=True, indexes=False) as reader:
        _, explanation = reader.explain("visual", ORIGIN)
    assert explanation == Explanation("originals", vectors=4, cells=0, scanned=0, measured=0, reads=4)


@pytest.mark.parametrize("options", [{"exact": True}, {"recall": 1.0}])
def test_exact_is_refused_without_the_disk(filled: Store, options: Any) -> None:
    for ask in (filled.recall, filled.explain):
        with pytest.raises(InvalidError, match="cannot be asked without the disk"):
            ask("visual", ORIGIN, without_disk=True, **options)
    with pytest.raises(InvalidError, match="cannot be asked without the disk"):
        filled.recall_many("visual", [ORIGIN], without_disk=True, **options)


def test_an_empty_store_batch_or_limit_gives_no_hits(store: Store) -> None:
    assert store.recall("visual", ORIGIN) == []
    assert store.recall_many("visual", np.zeros((0, 4)))[0].shape == (0, 10)
    assert store.recall_many("visual", line(2), k=0)[0].shape == (2, 0)


def test_a_filter_from_and_to_a_memorys_own_time_finds_it(store: Store) -> None:
    time = store.details(store.remember({"visual": ORIGIN}, time=np.datetime64(10**18 + 777, "ns"))).time
    assert store.ids(since=time, until=time).tolist() == [1]


def test_a_hit_is_a_plain_value() -> None:
    hit = Hit(3, 0.25)
    assert (repr(hit), {pickle.loads(pickle.dumps(hit))}) == ("Hit(id=3, distance=0.25)", {hit})
