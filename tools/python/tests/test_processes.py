"""Forks and exits, each in a Python of its own."""

from pathlib import Path

import pytest

import dormouse
from conftest import Script


def test_a_forked_child_is_refused_and_harms_nothing(script: Script, path: Path) -> None:
    output = script("""
        with dormouse.open(path, MODALITIES, background=False) as store:
            store.remember({"audio": [1, 0]})
            night, snapshot = store.nrem(), store.snapshot()
            transaction, recorder = store.transaction(), store.recorder()
            recorder.remember({"audio": [0, 1]})
            if os.fork() == 0:
                for use in (store.stats, night.draw, snapshot.stats, transaction.commit, recorder.flush):
                    try:
                        use()
                    except dormouse.ForkedError:
                        print("refused", end=" ")
                print(len(dormouse.open(path, read_only=True)), end=" ")
                sys.exit()
            assert os.wait()[1] == 0
            try:
                dormouse.open(path, exclusive=True)
            except dormouse.LockedError:
                print("locked", len(dormouse.open(path, read_only=True)))
    """)
    assert output == "refused " * 5 + "1 locked 1"
    assert dormouse.verify(path) and len(dormouse.open(path)) == 2


def test_a_child_does_not_keep_a_dead_parents_lock(script: Script) -> None:
    output = script("""
        store, (parent_alive, held) = dormouse.open(path, MODALITIES), os.pipe()
        if os.fork():
            os._exit(0)
        os.close(held)
        os.read(parent_alive, 1)
        for _ in range(100):  # The pipe may close a moment before the folder does.
            try:
                print(dormouse.open(path, exclusive=True).remember({"audio": [1, 0]}))
                break
            except dormouse.LockedError:
                time.sleep(0.05)
    """)
    assert output == "1"


def test_forks_amid_writing_threads_never_hang(script: Script) -> None:
    output = script("""
        import threading
        def write(store, count):
            each = lambda: [store.remember({"audio": [1, 0]}) for _ in range(count) if not done]
            threads = [threading.Thread(target=each, daemon=True) for _ in range(4)]
            return [thread.start() or thread for thread in threads]
        store, done = dormouse.open(path, MODALITIES), False
        writers = write(store, 10**6)
        for number in range(30):
            if os.fork() == 0:
                signal.alarm(60)
                store.close()
                with dormouse.open(f"{path}{number}", MODALITIES) as own:
                    [thread.join() for thread in write(own, 5)]
                os._exit(0)
            assert os.wait()[1] == 0
        done = True
        [thread.join() for thread in writers]
        print(bool(dormouse.verify(path)))
    """)
    assert output == "True"


RECORD = """
import atexit, ctypes, multiprocessing
def record():
    global recorder
    recorder = dormouse.open(path, MODALITIES, background=False).recorder()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(recorder))  # So it is never freed.
    for _ in range(143):
        recorder.remember({"audio": [1, 0]})
"""


@pytest.mark.parametrize(
    "ending",
    [
        "record()",
        "atexit.register(record)",
        "multiprocessing.get_context('fork').Process(target=record).start()",
        "atexit._run_exitfuncs(); record()",
    ],
    ids=["at the end", "in an exit handler", "in a worker", "after the package's exit handler"],
)
def test_exit_without_closing_loses_nothing(script: Script, path: Path, ending: str) -> None:
    script(RECORD + ending)
    assert len(dormouse.open(path)) == 143


def test_exit_logs_the_refusals_of_a_live_recorder(script: Script) -> None:
    output = script("""
        import logging
        logging.basicConfig(stream=sys.stdout)
        recorder = dormouse.open(path, MODALITIES, background=False).recorder()
        recorder.remember({}, key="unknown")
    """)
    assert "are lost" in output
