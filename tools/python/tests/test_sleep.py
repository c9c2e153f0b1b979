"""NREM and dreams."""

from typing import Any

import pytest

import dormouse
from conftest import line
from dormouse import Scene, Store


def test_the_forecast_is_what_the_night_does(store: Store) -> None:
    store.remember_many({"visual": line(3)}, scores=[0.01, 0.5, 1])
    assert (store.forecast().forgotten.tolist(), store.forecast(0.5).forgotten.tolist(), len(store)) == ([1], [1, 2], 3)
    assert [it.nights_left for it in store.list()] == [1, 50, 100]
    night = store.nrem()
    assert (
        repr(night) == "Night(consolidated=2, forgotten=[1], forgotten_dreams=[], evicted=0)"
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
