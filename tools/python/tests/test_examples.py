"""The examples, and those in the manual."""

import re
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import dormouse

PACKAGE = Path(__file__).resolve().parent.parent


def command(example: str, *arguments: object) -> list[str]:
    return [sys.executable, str(PACKAGE / "examples" / example), *map(str, arguments)]


@pytest.mark.parametrize(("page", "count"), [("python.md", 5), ("replay.md", 1)])
def test_the_manuals_examples_run(tmp_path: Path, page: str, count: int) -> None:
    blocks = re.findall(r"```python\n(.*?)```", (PACKAGE / "../../docs" / page).read_text(), re.DOTALL)
    assert len(blocks) >= count
    subprocess.run([sys.executable, "-W", "error", "-c", "\n".join(blocks)], cwd=tmp_path, check=True)


def test_the_cartpole_agent_learns_and_resumes_exactly_after_a_kill(path: Path, tmp_path: Path) -> None:
    pytest.importorskip("gymnasium")
    with subprocess.Popen(
        command("cartpole.py", path, "--episodes", 10**6), stdout=subprocess.PIPE, text=True
    ) as agent:
        assert agent.stdout
        lines = [agent.stdout.readline() for _ in range(21)]
        agent.kill()
    assert agent.returncode == -signal.SIGKILL and lines[0] == "starting with 0 steps\n"
    kept = dormouse.open(path, read_only=True).steps()
    played = np.count_nonzero(kept.terminated | kept.truncated)
    subprocess.check_output(command("cartpole.py", path, "--episodes", 40))

    unbroken = tmp_path / "unbroken.mem"
    output = subprocess.check_output(command("cartpole.py", unbroken, "--episodes", played + 40), text=True)
    lengths = [int(length) for length in re.findall(r"balanced for (\d+)", output)]
    assert np.mean(lengths[40:60]) > 30, "a random agent lasts about 22 steps"
    assert played >= 20 and len(kept) == sum(lengths[:played])
    with dormouse.open(path) as resumed, dormouse.open(unbroken) as expected:
        assert np.array_equal(resumed.steps().observations, expected.steps().observations)
        assert resumed.state("weights") == expected.state("weights")


def test_the_text_memory_answers_by_meaning(path: Path) -> None:
    if not find_spec("sentence_transformers"):
        pytest.skip("sentence-transformers is not installed")
    notes = ["The charger is behind the sofa.", "The cat sleeps in the hall.", "Anna waters the plants on Fridays."]

    def run(*arguments: str) -> list[str]:
        return subprocess.check_output(command("text_memory.py", path, *arguments), text=True).splitlines()

    assert run("remember", *notes, notes[0]) == ["3 memories"]
    answers = run("recall", "Where can I top up my battery?", "Who looks after the flowers?")
    assert answers[1].endswith(notes[0]) and answers[5].endswith(notes[2])
    assert run("sleep") == ["forgot 0, and 3 remain"]
    assert [memory.score for memory in dormouse.open(path).list()] == [1.19, 0.99, 1.09]


def test_rehearsal_keeps_the_old_objects_known() -> None:
    pytest.importorskip("sklearn")
    output = subprocess.check_output(command("rehearsal.py"), text=True)
    rehearsal, none, everything = map(float, re.findall(r"([\d.]+)% right", output))
    assert rehearsal > everything - 5 and none < everything / 2
