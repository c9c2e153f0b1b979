"""Words against pictures, with a tiny SigLIP whose weights are random, so its hits have no meaning."""

import json
import math
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from robot import Robot

pytestmark = pytest.mark.anyio

TINY_SIGLIP = Path(__file__).parents[3] / "brain/encoders/tests/models/siglip"
COLOURS = ["red", "green", "blue"]
FRAMES = 4


@pytest.fixture
def model(tmp_path: Path) -> Path:
    return shutil.copytree(TINY_SIGLIP, tmp_path / "siglip")


@pytest.fixture
def film(robot: Robot, model: Path, tmp_path: Path) -> Path:
    """Imports three visits that are a minute apart, each of four equal frames."""
    folder = tmp_path / "film"
    folder.mkdir()
    for visit, colour in enumerate(COLOURS):
        for frame in range(FRAMES):
            path, time = folder / f"{visit}-{frame}.png", 1.7e9 + 60 * visit + frame / 10
            Image.new("RGB", (32 + frame, 32), colour).save(path)
            os.utime(path, (time, time))
    robot.run("import", folder, "--encoder", model)
    return folder


def test_without_visits_the_hits_are_those_of_exact_search(robot: Robot, film: Path) -> None:
    words = dict(json.loads((TINY_SIGLIP / "expected.json").read_text())["texts"])["the sink"]
    pictures = [robot.run("show", memory["id"])[0]["vectors"]["visual"] for memory in robot.run("list")]
    # For vectors of length 1, this is the cosine distance.
    distances = [math.dist(words, picture) ** 2 / 2 for picture in pictures]
    hits = robot.run("recall", "--text", "the sink", "--no-visits", "--exact")[0]["hits"]
    assert [distances[hit["id"] - 1] for hit in hits] == pytest.approx(sorted(distances)[:10], abs=1e-5)
    assert [hit["distance"] for hit in hits] == pytest.approx(sorted(distances)[:10], abs=1e-4)


async def test_an_agent_gets_the_hits_of_the_command_line(robot: Robot, film: Path, model: Path) -> None:
    hits = robot.run("recall", "--text", "the sink")[0]["hits"]
    assert sorted((hit["id"] - 1) // FRAMES for hit in hits) == [0, 1, 2]
    async with robot.agent("--write") as agent:
        result = await agent.client.call_tool("recall", {"text": "the sink"})
        assert [hit["id"] for hit in result.structured_content["hits"]] == [hit["id"] for hit in hits]
        assert [block.mime_type for block in result.content if block.type == "image"] == ["image/jpeg"] * 3

        # The model is in RAM by now.
        shutil.rmtree(model)
        note = await agent.ask("note", text="The sink leaks")
        answer = await agent.ask("recall", text="the sink")
        assert (len(answer["hits"]), answer["notes"][0]["id"]) == (3, note["id"])

    async with robot.agent() as agent:
        answer = await agent.ask("recall", text="the sink")
        assert "failed to load" in answer["hint"] and answer["hits"][0]["id"] == note["id"]


async def test_two_modalities_that_fit_are_both_named(robot: Robot, film: Path, model: Path) -> None:
    robot.run("import", film, "--encoder", model, "--modality", "rear")
    done = robot.attempt("recall", "--text", "the sink")
    assert done.returncode == 1 and "visual" in done.stderr and "rear" in done.stderr
    async with robot.agent() as agent:
        assert '["visual", "rear"]' in await agent.refusal("recall", text="the sink")
        assert min(await agent.hits(text="the sink", modality="rear")) > len(COLOURS) * FRAMES
