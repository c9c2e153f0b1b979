"""What must hold of S3 and of PostgreSQL alike."""

import json
import shutil
from pathlib import Path

import numpy
import pytest
from servers import KEY_ID, PASSWORD, SECRET, Server, wait_until
from shell import Shell, failure, finish, seen


@pytest.fixture(scope="module")
def large(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A store of 64 MB, which takes several parts or batches."""
    shell = Shell(tmp_path_factory.mktemp("large"))
    numpy.save(shell.folder / "wide.npy", numpy.random.default_rng(0).random((4000, 4001), dtype=numpy.float32))
    shell.run("import", "large.mem", "wide.npy", "--modality", "wide")
    return shell.folder / "large.mem"


def test_a_robot_comes_back_and_lives_on(server: Server, shell: Shell) -> None:
    push = ("sync", "push", "robot.mem", server.url, "--robot", "living")
    for _ in range(2):
        shell.run("run", "robot.mem", "--sim", "--ticks", 300)
        shell.run("sleep", "robot.mem", "--dreams", 3)
        assert shell.run(*push)["steps"] > 0
    shell.assert_restores("robot.mem", server.url, "living")
    shell.run("sync", "pull", "card.mem", server.url, "--robot", "living")
    assert shell.run("brain", "card.mem") == shell.run("brain", "robot.mem")
    shell.run("run", "card.mem", "--sim", "--ticks", 50)
    pushed = shell.run("sync", "push", "card.mem", server.url)
    assert (pushed["robot"], pushed["push"], pushed["whole"]) == ("living", 3, False)
    shell.assert_restores("card.mem", server.url, "living")
    assert "another copy" in shell.fails(*push)


def test_only_changes_are_sent_and_text_stays_text(server: Server, shell: Shell) -> None:
    text, robot = "'); DROP TABLE dormouse.pushed; --\0␀0\\.\n", "O'Neil/é %2F\"; --"
    odd = seen(
        -0.0, key=text, note=text, tags=[text, "NULL", ""], place=[-0.0, 1e-300], time="1969-12-31T23:59:59.9999Z"
    )
    odd["vectors"] |= {"Left ear; --": [1e15, 1e-40]}
    shell.make("a.mem", [odd, *map(seen, range(100))], "visual:2:l2", "Left ear; --:2:cosine")
    push = ("sync", "push", "a.mem", server.url)
    shell.run(*push, "--robot", robot)
    shell.run("sleep", "a.mem")
    night = shell.run(*push)
    assert (night["push"], night["memories"], night["scores"]) == (2, 0, 0)
    shell.remember("a.mem", [seen(7, key=text), seen(8)])
    for command, id in [("forget", 2), ("pin", 3), ("reinforce", 4)]:
        shell.run(command, "a.mem", id)
    shutil.rmtree(shell.folder / ".cache")
    day = shell.run(*push)
    assert [day[name] for name in ("memories", "scores", "forgotten", "ledger_rebuilt")] == [2, 2, 1, True]
    shell.assert_restores("a.mem", server.url, robot)
    assert shell.run(*push, "--whole")["memories"] == 101
    shell.assert_restores("a.mem", server.url, robot)


def test_twenty_robots_push_at_once(server: Server, shell: Shell) -> None:
    stores = [f"{number}/robot.mem" for number in range(20)]
    for number, store in enumerate(stores):
        shell.make(store, [{"vectors": {"sonar": [number, row]}} for row in range(50)], "sonar:2:l2")
    pushes = [shell.start("sync", "push", store, server.url) for store in stores]
    names = [finish(push)[0]["robot"] for push in pushes]
    assert set(names) <= {row["robot"] for row in finish(shell.start("sync", "robots", server.url))}
    assert "choose one with --robot" in shell.fails("sync", "pull", "new.mem", server.url)
    for store, name in zip(stores, names, strict=True):
        shell.assert_restores(store, server.url, name)


def test_of_racing_pushes_one_wins(server: Server, shell: Shell, large: Path) -> None:
    shell.make("small.mem", [seen(1)])
    for robot, store, count in [("race", "small.mem", 6), ("race of parts", large, 2)]:
        pushes = [shell.start("sync", "push", store, server.url, "--robot", robot) for _ in range(count)]
        reports = [finish(push)[0] for push in pushes]
        assert [report["push"] for report in reports] == [1] * count
        assert sum(report["bytes"] > 0 for report in reports) == 1


def test_a_push_that_the_server_dies_in_leaves_nothing_and_can_be_repeated(
    server: Server, shell: Shell, large: Path
) -> None:
    command = ("sync", "push", large, server.url, "--robot", "cut")
    push = shell.start(*command)
    wait_until(lambda: server.is_receiving() or push.poll() is not None, "the push", pause=0.001)
    server.kill()
    failure(push)
    server.start()
    assert 'no robot "cut"' in shell.fails("sync", "pull", "new.mem", server.url, "--robot", "cut")
    assert shell.run(*command)["push"] == 1
    shell.run("sync", "pull", "new.mem", server.url, "--robot", "cut")
    assert shell.run("show", "new.mem", 4000) == shell.run("show", large, 4000)


def test_credentials_are_neither_printed_nor_stored(server: Server, shell: Shell) -> None:
    shell.make("a.mem", [seen(1)])
    push, wrong = ("sync", "push", "a.mem", server.url), "wrong-0123456789"
    said = shell.fails(*push, PGPASSWORD=wrong, AWS_SECRET_ACCESS_KEY=wrong)
    assert "password authentication failed" in said or "SignatureDoesNotMatch" in said
    missing = shell.fails(*push, PGPASSWORD="", AWS_SECRET_ACCESS_KEY="")
    assert "no credentials" in missing
    said += missing + str(shell.run(*push))
    stored = b"".join(path.read_bytes() for path in shell.folder.rglob("*") if path.is_file())
    for secret in (wrong, KEY_ID, SECRET, PASSWORD):
        assert secret not in said and secret.encode() not in stored


def test_the_fleet_keeps_its_copy_of_a_memory_that_is_damaged_later(server: Server, shell: Shell) -> None:
    def push(*options: str) -> int:
        process = shell.start("sync", "push", "a.mem", server.url, "--robot", "damaged", *options)
        output, messages = process.communicate(timeout=300)
        assert process.returncode == 0 and "the push left out" in messages, messages
        return int(json.loads(output)["memories"])

    shell.make("a.mem", [seen(1, note="a flaw, pushed"), seen(2)])
    shell.run("sync", "push", "a.mem", server.url, "--robot", "damaged")
    shell.remember("a.mem", [seen(3, note="a flaw, new"), seen(4)])
    shell.run("compact", "a.mem")
    for segment in (shell.folder / "a.mem").glob("segment-*"):
        segment.write_bytes(segment.read_bytes().replace(b"a flaw", b"a glaw"))
    assert (push(), push(), push("--whole")) == (1, 0, 3)
    shell.run("sync", "pull", "new.mem", server.url, "--robot", "damaged")
    assert shell.run("stats", "new.mem")["memories"] == 3
    assert shell.run("show", "new.mem", 1)["note"] == "a flaw, pushed"
    export = shell.start("export", "a.mem", "a.parquet")
    assert json.loads(export.communicate(timeout=300)[0])["memories"] == 2
