"""Encoders, on the tiny models of the Rust tests."""

import json
import pickle
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import dormouse
from conftest import Script
from dormouse import Encoder

MODELS = Path(__file__).resolve().parents[3] / "brain/encoders/tests/models"


def pattern(width: int, height: int) -> np.ndarray:
    """The picture that tools/bench/encoders/fixtures.py draws."""
    y, x, colour = np.indices((height, width, 3))
    return np.asarray((7 * x + 3 * y * (colour + 1) + x * y // 5) % 256, np.uint8)


PICTURE = pattern(64, 48)


@pytest.fixture
def siglip() -> Encoder:
    return Encoder(MODELS / "siglip")


@pytest.mark.parametrize("model", ["siglip", "dinov2", "resnet18", "resnet50"])
def test_pictures_have_the_vectors_of_transformers(model: str) -> None:
    sizes, expected = zip(*json.loads((MODELS / model / "expected.json").read_text())["pictures"], strict=True)
    vectors = Encoder(MODELS / model).pictures(pattern(*size) for size in sizes)
    assert vectors.dtype == np.float32
    assert np.allclose(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), expected, atol=2e-4)


def test_texts_have_the_vectors_of_transformers(siglip: Encoder) -> None:
    texts, expected = zip(*json.loads((MODELS / "siglip/expected.json").read_text())["texts"], strict=True)
    assert np.allclose(siglip.texts(texts), expected, atol=1e-5)
    assert siglip.texts([]).shape == (0, siglip.width)


def test_a_picture_may_have_any_layout(siglip: Encoder) -> None:
    bgr, grey = PICTURE[..., ::-1].copy(), PICTURE[..., 0]
    vectors = siglip.pictures([PICTURE, bgr[..., ::-1], np.asfortranarray(PICTURE)])
    assert np.array_equal(vectors, siglip.pictures(np.stack([PICTURE] * 3)))
    assert np.array_equal(siglip.pictures([grey]), siglip.pictures([np.dstack([grey] * 3)]))


def test_built_in_encoders_put_similar_inputs_nearest() -> None:
    def nearest_to_first(vectors: np.ndarray) -> int:
        return int(np.argmin(np.linalg.norm(vectors[1:] - vectors[0], axis=1))) + 1

    larger = PICTURE.repeat(2, axis=0).repeat(2, axis=1)
    assert nearest_to_first(Encoder("dormouse-look-1").pictures([PICTURE, PICTURE // 4, larger])) == 2
    tones = [np.sin(2 * np.pi * hertz * np.arange(4000) / 8000) for hertz in (300, 2000, 310)]
    assert nearest_to_first(Encoder("dormouse-sound-1").sounds(tones, 8000)) == 2
    with pytest.raises(dormouse.InvalidError, match="full scale"):
        Encoder("dormouse-sound-1").sounds([(tones[0] * 32767).astype(np.int16)], 8000)
    room = np.linspace(1, 4, 180)
    assert nearest_to_first(Encoder("dormouse-scan-2").scans([room, room * 2, room[::-1]], 10)) == 2


def test_vectors_of_another_encoder_are_refused_without_the_caller_naming_it(path: Path, siglip: Encoder) -> None:
    ours, other = siglip.pictures([PICTURE]), Encoder(MODELS / "dinov2").pictures([PICTURE])
    assert ours.shape == other.shape
    with dormouse.open(path, modalities={"visual": siglip, "unnamed": (siglip.width, "cosine")}) as store:
        door = store.remember({"visual": ours[0], "unnamed": other[0]})
        assert store.recall("visual", siglip.texts(["a door"]))[0].id == door
        transaction = store.transaction()
        transaction.define("rear", siglip)
        for call in [
            lambda: store.remember({"visual": other[0]}),
            lambda: store.remember({"visual": pickle.loads(pickle.dumps(other[0].copy()))}),
            lambda: store.remember_many({"visual": other}),
            lambda: store.remember_many({"visual": [ours[0], other[0]]}),
            lambda: store.update(door, vectors={"visual": other[0]}),
            lambda: store.recorder().remember({"visual": other}),
            lambda: transaction.remember({"rear": other}),
            lambda: store.recall("visual", other[0]),
            lambda: store.recall("unnamed", other[0], also={"visual": (other[0], 1.0)}),
            lambda: store.snapshot().explain("visual", other[0]),
            lambda: store.recall_many("visual", other),
        ]:
            with pytest.raises(dormouse.WrongEncoderError, match=f"{siglip.name}.*{other.encoder}"):
                call()
        assert len(store) == 1
    with pytest.raises(dormouse.WrongEncoderError):
        dormouse.open(path, modalities={"visual": Encoder(MODELS / "dinov2")})


def test_arithmetic_gives_plain_arrays(siglip: Encoder) -> None:
    vectors = siglip.texts(["a mug", "the sink"])
    assert type(vectors + 1) is type(vectors.mean(axis=0)) is type(vectors @ vectors.T) is np.ndarray
    assert type(vectors[0] @ vectors[1]) is type(vectors.sum()) is np.float32


def test_bad_input_names_its_cause(siglip: Encoder, tmp_path: Path) -> None:
    for call, error, cause in [
        (lambda: siglip.pictures(PICTURE), dormouse.InvalidError, r"\[picture\]"),
        (lambda: siglip.pictures([PICTURE / 255]), dormouse.InvalidError, "uint8"),
        (lambda: siglip.pictures([PICTURE.transpose(2, 0, 1)]), dormouse.InvalidError, r"\(3, 48, 64\)"),
        (lambda: siglip.pictures([PICTURE[:0]]), dormouse.InvalidError, "no pixels"),
        (lambda: siglip.texts("the sink"), TypeError, "takes a list"),
        (lambda: siglip.texts([""]), dormouse.InvalidError, "no words"),
        (lambda: Encoder("dormouse-look-1").texts(["a"]), dormouse.InvalidError, "does not read words"),
        (lambda: Encoder("dormouse-scan-2").scans([1.0, 2.0], 5), dormouse.InvalidError, "one dimension"),
        (lambda: Encoder("siglip"), dormouse.EncoderError, "nor a hub name"),
        (lambda: Encoder(tmp_path), dormouse.EncoderError, "config.json"),
    ]:
        with pytest.raises(error, match=cause):
            call()


def test_a_failed_download_says_what_to_do(script: Script, tmp_path: Path) -> None:
    message = script(f"""
        os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE={str(tmp_path)!r})
        try:
            dormouse.Encoder("facebook/dinov2-small")
        except dormouse.EncoderError as error:
            print(error)
    """)
    assert "hf download facebook/dinov2-small --local-dir FOLDER" in message


def test_an_encoder_works_after_a_fork_and_a_pickle(script: Script) -> None:
    output = script(f"""
        import pickle
        encoder = dormouse.Encoder({str(MODELS / "siglip")!r})
        before = encoder.texts(["a mug"])
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(int((encoder.texts(["a mug"]) != before).any()))
        print(os.waitpid(child, 0)[1], (pickle.loads(pickle.dumps(encoder)).texts(["a mug"]) == before).all())
    """)
    assert output == "0 True"


def test_other_threads_run_while_an_encoder_works() -> None:
    encoder, picture = Encoder(MODELS / "resnet18")._native, np.zeros((3000, 3000, 3), np.uint8)
    start, order = threading.Event(), []

    def run() -> None:
        start.wait()
        order.append("other")

    other, interval = threading.Thread(target=run), sys.getswitchinterval()
    # The other thread can now only run if this one gives up the GIL by itself.
    sys.setswitchinterval(100)
    try:
        other.start()
        start.set()
        for _ in range(5):
            encoder.picture(picture)
        order.append("encoder")
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert order == ["other", "encoder"]
