"""Fields as columns, in DuckDB and in PostgreSQL."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet
import pytest
from guide import BLOCKS
from servers import Postgres, Server
from shell import Shell, finish, seen

FIXTURES = Path(__file__).parents[4] / "fixtures"


class Both:
    """A folder and a database that get the same pushes and the same queries."""

    def __init__(self, postgres: Postgres, shell: Shell) -> None:
        self.postgres, self.shell = postgres, shell
        self.urls = [f"file://{shell.folder}/fleet", postgres.url]

    def push(self, robot: str) -> None:
        for url in self.urls:
            self.shell.run("sync", "push", f"{robot}.mem", url, "--robot", robot)

    def assert_restores(self, robot: str) -> None:
        for url in self.urls:
            self.shell.assert_restores(f"{robot}.mem", url, robot)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with contextlib.chdir(self.shell.folder), duckdb.connect() as duck:
            duck.execute(BLOCKS["duckdb-files"] + BLOCKS["standings"] + BLOCKS["duckdb-memories"])
            rows = duck.sql(query).fetchall()
        lines = self.postgres.rows(f"SET search_path = dormouse; SELECT to_json(q) FROM ({query.strip()}) q")
        assert [tuple(json.loads(line).values()) for line in lines] == rows
        return rows


@pytest.fixture
def both(postgres: Postgres, shell: Shell) -> Iterator[Both]:
    postgres.rows("DROP SCHEMA IF EXISTS dormouse CASCADE")
    yield Both(postgres, shell)
    postgres.rows("DROP SCHEMA IF EXISTS dormouse CASCADE")


def test_a_store_with_everything_comes_back_line_for_line(server: Server, shell: Shell) -> None:
    shell.run("import", "a.mem", FIXTURES / "everything.jsonl")
    shell.run("sync", "push", "a.mem", server.url, "--robot", "everything")
    shell.run("sync", "pull", "new.mem", server.url, "--robot", "everything")
    assert shell.contents("new.mem") == shell.contents("a.mem")
    memories = [line for line in (FIXTURES / "everything.jsonl").read_text().split("\n") if line.startswith('{"id"')]
    assert memories and set(memories) <= set(shell.contents("new.mem"))


def test_queries_span_pushes_and_robots_whose_fields_differ(both: Both, shell: Shell) -> None:
    pose = {"place": [2, 1.5], "orientation": 0, "frame": "floor1"}
    shell.make("rover.mem", [seen(1), seen(2, fields={"room": "kitchen", "confidence": 1}, **pose)])
    both.push("rover")
    later = [{"room": "kitchen", "confidence": 0.5}, {"room": "hall", "confidence": 0.93, "objects": ["cup"]}]
    shell.remember("rover.mem", [{"fields": fields} for fields in later])
    both.push("rover")
    odd = {"room": 7, "confidence": "high", "open": True, "stamp": 2**53 + 1}
    shell.make("scout.mem", [seen(1, fields=odd), seen(2, fields={"room": 8, "confidence": 2**53 + 1})])
    both.push("scout")

    assert both.rows(BLOCKS["fields"].replace(";", "")) == [("rover", 2, "floor1", 2, 1.5, 0)]
    sure = both.rows("SELECT robot, id, objects FROM memories WHERE confidence > 0.9 ORDER BY 1, 2")
    assert sure == [("rover", 2, None), ("rover", 4, ["cup"]), ("scout", 2, None)]
    others = "SELECT room_number, confidence_text, confidence_integer, stamp FROM memories"
    assert both.rows(f"{others} WHERE open") == [(7, "high", None, 2**53 + 1)]
    assert both.rows(f"{others} WHERE room_number = 8") == [(8, None, 2**53 + 1, None)]
    # Spark needs the same: each column has one type in all files.
    pyarrow.unify_schemas([pyarrow.parquet.read_schema(file) for file in shell.folder.glob("fleet/*/*.parquet")])

    shell.run("update", "rover.mem", 2, "--move", "1,0,0", "--unset", "room")
    both.push("rover")
    assert both.rows("SELECT x, room FROM memories WHERE frame = 'floor1'") == [(3, None)]
    both.assert_restores("rover")
    both.assert_restores("scout")


def test_any_name_gets_a_column_and_stays_text(both: Both, shell: Shell) -> None:
    columns = {
        "room": "room",
        "Room": "room_text",
        "Max speed": "max_speed",
        "order": "order",
        "温度": "温度",
        'a"); DROP TABLE dormouse.pushed; --': "a____drop_table_dormouse_pushed____",
        "a" * 256: "a" * 63,
        "b" + "é" * 100: "b" + "é" * 31,
    }
    own = ["action", "x", "kind", "robot", "fields", "xmin", "vector_visual", "2d", "all_faded"]
    columns |= {name: f"field_{name}" for name in own}
    fields = {name: f"value {number}" for number, name in enumerate([*columns, "rOOm", "rooM", "a" * 255 + "b"])}
    first = {name: fields[name] for name in columns}
    exact = {"nul": "\0␀0\\u0000", "nuls": ["\0", "NULL"], "zero": -0.0, "large": 1e16, "none": []}
    shell.make("a.mem", [seen(1, fields=first)])
    both.push("a")
    shell.remember("a.mem", [seen(2, fields=fields), seen(3, fields=exact, frame="\0")])
    both.push("a")
    quoted = ", ".join(f'"{column}"' for column in columns.values())
    assert both.rows(f"SELECT {quoted} FROM memories WHERE id < 3") == [tuple(first.values())] * 2
    assert both.rows("SELECT fields->>'rooM' FROM memories WHERE id = 2") == [(fields["rooM"],)]
    both.assert_restores("a")


def test_fields_past_the_last_column_are_kept_and_warned_of(both: Both, shell: Shell) -> None:
    # Texts of this length take the most room in a row of PostgreSQL's.
    shell.make("a.mem", [seen(row, fields={f"f{row}_{at}": "x" * 23 for at in range(256)}) for row in range(7)])
    for url in both.urls:
        push = shell.start("sync", "push", "a.mem", url, "--robot", "a")
        assert "so 792 of the fields" in push.communicate(timeout=300)[1] and push.returncode == 0
    assert both.rows("SELECT id, f0_0 FROM memories WHERE (fields->>'f0_1') IS NOT NULL") == [(1, "x" * 23)]
    both.assert_restores("a")


def test_robots_that_want_one_name_at_once_agree_on_it(both: Both, shell: Shell) -> None:
    values: list[object] = [True, 0.5, "text", ["list"]] * 2
    for number, value in enumerate(values):
        shell.make(f"{number}.mem", [seen(1, fields={"wanted": value})])
    pushes = [shell.start("sync", "push", f"{number}.mem", url) for url in both.urls for number in range(len(values))]
    for push in pushes:
        finish(push)
    assert both.postgres.rows("SELECT count(*) FROM dormouse.fields") == ["4"]
    assert both.rows("SELECT count(wanted) FROM memories") == [(2,)]


def test_an_export_keeps_integers_as_integers(shell: Shell) -> None:
    shell.make("a.mem", [seen(1, fields={"count": 2, "confidence": 1}), seen(2, fields={"confidence": 0.5})])
    shell.run("export", "a.mem", "a.parquet")
    table = pyarrow.parquet.read_table(shell.folder / "a.parquet", columns=["count", "confidence"])
    assert table.to_pydict() == {"count": [2, None], "confidence": [1, 0.5]}
    assert table.schema.types == [pyarrow.int64(), pyarrow.float64()]
    shell.run("export", "a.mem", "b.parquet", "--where", "confidence < 1")
    assert pyarrow.parquet.read_table(shell.folder / "b.parquet")["id"].to_pylist() == [2]


def test_a_renamed_or_dropped_modality_leaves_its_table(both: Both, shell: Shell) -> None:
    def counts(*tables: str) -> list[str]:
        return both.postgres.rows("".join(f"SELECT count(*) FROM dormouse.vector_{table}_l2;" for table in tables))

    shell.make("a.mem", [seen(1), seen(2)])
    both.push("a")
    shell.run("init", "a.mem", "--rename-modality", "visual=camera")
    both.push("a")
    assert counts("visual_2", "camera_2") == ["0", "2"]
    both.assert_restores("a")
    shell.run("init", "a.mem", "--drop-modality", "camera")
    shell.make("a.mem", [{"vectors": {"camera": [1]}}], "camera:1:l2")
    both.push("a")
    assert counts("camera_2", "camera_1") == ["0", "1"]
    both.assert_restores("a")


def test_destinations_of_release_0_1_0_are_pulled_and_then_get_the_brains_fields(both: Both, shell: Shell) -> None:
    released = FIXTURES / "fleet-1-notes"
    shutil.copytree(released / "store", shell.folder / "rover.mem")
    shutil.copytree(released / "fleet", shell.folder / "fleet")
    both.postgres.rows((released / "postgres.sql").read_text())
    both.postgres.rows("ALTER VIEW dormouse.memories SET (security_invoker = true)")
    both.assert_restores("rover")
    shell.make("scout.mem", [seen(1)])
    both.push("scout")
    both.assert_restores("rover")
    both.push("rover")
    outcomes = both.rows("SELECT id, field_action, outcome FROM memories WHERE robot = 'rover' ORDER BY id")
    assert outcomes == [(1, 2, -1.5), (2, None, None), (3, 0, 0.25)]
    both.assert_restores("rover")
    options = both.postgres.rows("SELECT reloptions FROM pg_class WHERE oid = 'dormouse.memories'::regclass")
    assert options == ["{security_invoker=true}"]


def test_only_a_new_field_needs_the_owner_of_the_tables(both: Both, shell: Shell) -> None:
    shell.make("a.mem", [seen(1, fields={"room": "hall"})])
    both.push("a")
    both.postgres.rows(
        "CREATE ROLE pusher; GRANT USAGE ON SCHEMA dormouse TO pusher;"
        "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA dormouse TO pusher"
    )
    push = ("sync", "push", "a.mem", f"{both.postgres.url}?options=--role%3Dpusher")
    shell.remember("a.mem", [seen(2, fields={"room": "kitchen"})])
    assert shell.run(*push)["memories"] == 1
    shell.remember("a.mem", [seen(3, fields={"open": True})])
    refusal = shell.fails(*push)
    assert 'the field "open"' in refusal and "must be owner" in refusal
