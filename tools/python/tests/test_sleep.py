"""NREM and dreams."""

from typing import Any

import numpy as np
import pytest

import dormouse
from conftest import line
from dormouse import Scene, Store


def test_the_forecast_is_what_the_night_does(store: Store) -> None:
    store.remember_many({"visual": line(3)}, scores=[0.01, 0.5, 1])
    assert (store.forecast().forgotten.tolist(), store.forecast(0.5).forgotten.tolist(), len(store)) == ([1], [1, 2], 3)
    assert [memory.nights_left for memory in store.list()] == [1, 50, 100]
    night = store.nrem()
    assert (
        repr(night) == "Night(consolidated=2, forgotten=[1], forgotten_dreams=[], merges=<0>, evicted=0)"
        and night.unfinished is None
    )
    assert (store.nrem(decay=0.5).forgotten.tolist(), store.stats().sleeps) == ([2], 2)


def test_a_dream_joins_memories_and_its_callback_may_use_the_store(store: Store) -> None:
    assert store.nrem().dream(lambda scene: 0) is None
    store.remember({"visual": [1, 2, 3, 4]})
    store.remember({"audio": [1, 0]})
    night = store.nrem()

    def react(scene: Scene) -> float:
        store.put_state("dreamt", b"yes")
        assert night.draw() is not None
        return scene.vectors["visual"][1] + store.recall("audio", scene.vectors["audio"])[0].distance

    id = night.dream(react)
    assert id and store.get(id).dream == dormouse.Dream({"visual": 1, "audio": 2}, 2.0, 2)
    assert [store.ids(dreams=dreams).tolist() for dreams in (False, True)] == [[1, 2], [1, 2, 3]]


@pytest.mark.parametrize(
    ("react", "kind"),
    [(lambda _: 1 / 0, ZeroDivisionError), (lambda _: None, TypeError), (lambda _: float("nan"), ValueError)],
)
def test_a_failed_reaction_leaves_no_trace(store: Store, react: Any, kind: type[Exception]) -> None:
    store.remember_many({"visual": line(3)})
    night, before = store.nrem(), store.stats()
    with pytest.raises(kind):
        night.dream(react)
    assert store.stats() == before
    assert night.dream(lambda scene: 1) == 4


def test_a_seed_repeats_the_draws(store: Store) -> None:
    store.remember_many({"visual": line(1000)})
    night = store.nrem()
    first, other, again = (scene and scene.sources for scene in [night.seed(seed).draw() for seed in (1, 2, 1)])
    assert first == again != other


def test_a_dry_run_shows_what_the_night_then_merges(store: Store) -> None:
    store.remember_many({"visual": line(100)[[0, 1, 2, 99]]})
    distances = store.merge_distances_to_try("visual")
    assert [len(store.forecast_merges(merge_within={"visual": distance})) for distance in (0.5, 1, distances[0])] == [
        0,
        1,
        2,
    ]
    store.configure(merge_within={"visual": 2})
    forecast, night = store.forecast(), store.nrem()
    assert forecast.merged == night.merged == 2 and store.settings.merge_within == {"visual": 2}
    assert [column.tolist() for column in vars(night.merges).values()] == [[2, 3], [1, 1], [1, 2]]
    assert store.details(1).fields["seen_count"] == 3
    with pytest.raises(dormouse.UnknownModalityError):
        store.configure(merge_within={"smell": 1})
    with pytest.raises(TypeError, match="merge_within"):
        store.configure(merge_within=0.5)


def test_what_is_known_is_reinforced_also_through_the_recorder(store: Store) -> None:
    store.configure(merge_within={"visual": 1.5})
    assert [store.remember({"visual": view}, unless_known=True) for view in line(3)] == [1, 1, 2]
    with store.recorder() as recorder:
        recorder.remember({"visual": line(1)[0]}, unless_known=True)
    assert [memory.score for memory in store.list()] == [1.2, 1]


def test_the_forecast_of_a_budget_names_the_stand_in(store: Store) -> None:
    store.remember_many({"visual": line(100)[[0, 1, 99]]}, scores=[2, 1, 0.5])
    assert [(eviction.id, eviction.stand_in) for eviction in store.forecast_evictions()] == [
        (2, 1),
        (3, None),
        (1, None),
    ]


def test_a_sample_has_whole_memories_as_columns(store: Store) -> None:
    assert len(store.nrem().sample("visual", 5)) == 0
    whole = {"visual": [1, 2, 3, 4], "audio": [0, 1]}
    store.remember(whole, fields={"kind": 1, "room": "hall"}, place=(5, 6), tags="a", payload=("image/png", b"x"))
    store.remember({"visual": [5, 6, 7, 8]}, fields={"kind": 2})
    sample = store.nrem().sample("visual", 50)
    first, second = (int(np.argmax(sample.ids == id)) for id in (1, 2))
    assert sample.vectors["visual"][[first, second]].tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert sample.vectors["audio"][first].tolist() == [0, 1] and np.isnan(sample.vectors["audio"][second]).all()
    assert np.array_equal(sample.fields["kind"], sample.ids) and sample.fields["kind"].dtype == np.int64
    assert sample.fields["room"][[first, second]].tolist() == ["hall", None]
    assert sample.places[first, :2].tolist() == [5, 6] and sample.tags[first] == ["a"]
    assert (sample.payloads[first], sample.payloads[second]) == (("image/png", b"x"), None)
