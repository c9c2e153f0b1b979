"""The queries of docs/fleet.md, and the Parquet files as other programs read them."""

import contextlib

import duckdb
import polars
import pyarrow.parquet
import pytest
from guide import BLOCKS, Fleet
from servers import Postgres
from shell import Shell


def test_the_queries_give_the_right_answers(postgres: Postgres, shell: Shell) -> None:
    postgres.rows("DROP SCHEMA IF EXISTS dormouse CASCADE")
    fleet = Fleet(shell, f"file://{shell.folder}/fleet", postgres.url)
    standings = "SELECT robot, id, score, pinned FROM memories"
    with contextlib.chdir(shell.folder), duckdb.connect() as duck:
        duck.execute(BLOCKS["duckdb-files"] + BLOCKS["standings"] + BLOCKS["duckdb-memories"])
        fleet.check_standings(duck.sql(standings).fetchall())
        fleet.check_similar(duck.sql(BLOCKS["duckdb-similar"]).fetchall())
        fleet.check_collisions(duck.sql(BLOCKS["collisions"]).fetchall())

    rows = [row.split("|") for row in postgres.rows(f"SET search_path = dormouse; {standings}")]
    fleet.check_standings((robot, int(id), float(score), pinned == "t") for robot, id, score, pinned in rows)
    distances = [float(row.split("|")[-1]) for row in postgres.rows(BLOCKS["postgres"])]
    assert distances[:3] == pytest.approx(sorted(map(fleet.distance, fleet.facts))[:3], abs=1e-5)


def test_an_export_has_the_columns_of_a_push(shell: Shell) -> None:
    time = "2026-03-01T12:00:00.123456789Z"
    shell.make("a.mem", [{"vectors": {"visual": [0.5, 2]}, "time": time, "tags": ["hall"], "place": [1, 2]}])
    shell.run("sync", "push", "a.mem", "file://fleet", "--robot", "a")
    shell.run("export", "a.mem", "a.parquet")
    exported = pyarrow.parquet.read_table(shell.folder / "a.parquet")
    assert exported == pyarrow.parquet.read_table(shell.folder / "fleet").drop_columns("robot")
    [row] = exported.drop_columns("time").to_pylist()
    assert [row[name] for name in ("id", "vector_visual", "tags", "y", "time_nanos")] == [1, [0.5, 2], ["hall"], 2, 789]
    assert exported["time"][0].value == 1_772_366_400_123_456


def test_a_reader_that_does_not_know_the_total_order_of_floats_opens_the_files(shell: Shell) -> None:
    shell.make("a.mem", [{"vectors": {"visual": [0.5, 2]}, "place": [x, 0]} for x in (-1.5, 0, 2)])
    shell.run("sync", "push", "a.mem", "file://fleet", "--robot", "a")
    shell.run("export", "a.mem", "a.parquet")
    for file in ["a.parquet", "fleet/robot=a/0000000001.parquet"]:
        west = polars.scan_parquet(shell.folder / file).filter(polars.col("x") <= 0).collect()
        assert west.select("id", "vector_visual").rows() == [(1, [0.5, 2]), (2, [0.5, 2])]
