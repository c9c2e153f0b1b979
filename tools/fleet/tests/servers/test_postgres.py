"""What holds only of PostgreSQL. `test_tls.py` tests its encryption."""

import os
import socket
import subprocess
from urllib.parse import quote

from servers import PASSWORD, Postgres
from shell import PROGRAM, Shell, seen


def test_a_url_without_a_host_uses_the_unix_socket(postgres: Postgres, shell: Shell) -> None:
    shell.make("a.mem", [seen(1)])
    shell.run("sync", "push", "a.mem", postgres.url, "--robot", "local")
    # In mounts of its own, where the usual folder is that of this test's server.
    script = 'mount -t tmpfs none /var/run && ln -s "$0" /var/run/postgresql && exec "$@"'
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(postgres.folder)]
    command = [PROGRAM, "sync", "robots", f"postgres://robot@:{postgres.port}/postgres"]
    robots = subprocess.check_output([*isolated, *command], env={"PATH": os.defpath}, text=True)
    assert "local" in robots.split()


def test_a_forgotten_memory_leaves_the_rows_with_a_push_and_the_files_with_a_vacuum(
    postgres: Postgres, shell: Shell
) -> None:
    mark = "what was forgotten"

    def is_in_files() -> bool:
        postgres.rows("CHECKPOINT")
        return any(mark.encode() in file.read_bytes() for file in postgres.folder.glob("data/base/*/*"))

    shell.make("a.mem", [seen(1, note=mark), seen(2)])
    shell.run("sync", "push", "a.mem", postgres.url, "--robot", "forgetful")
    assert is_in_files()
    shell.run("forget", "a.mem", 1)
    shell.run("sync", "push", "a.mem", postgres.url)
    for table in ["pushed", "vector_visual_2_l2"]:
        assert postgres.rows(f"SELECT id FROM dormouse.{table} WHERE robot = 'forgetful'") == ["2"]
    postgres.rows("VACUUM (FULL, ANALYZE); VACUUM FULL pg_statistic")
    assert not is_in_files()


def test_a_password_in_the_url_works_and_is_never_shown(postgres: Postgres, shell: Shell) -> None:
    shell.make("a.mem", [seen(1)])
    url = postgres.url.replace("@", f":{quote(PASSWORD, safe='')}@")
    shell.run("sync", "push", "a.mem", url, PGPASSWORD="")
    unescaped = postgres.url.replace("@", f":{PASSWORD}@")
    wrong = [("a.mem", url + "x"), (url, "a.mem"), ("a.mem", unescaped), ("a.mem", "x" + url)]
    assert not any("0123456789" in shell.fails("sync", "push", *arguments) for arguments in wrong)


def test_every_width_is_kept_and_those_that_can_be_are_indexed(postgres: Postgres, shell: Shell) -> None:
    widths = [2000, 2001, 16000, 16001]
    memory = {"vectors": {f"w{width}": [1e15] * width for width in widths}}
    shell.make("a.mem", [memory], *(f"w{width}:{width}:l2" for width in widths))
    shell.run("sync", "push", "a.mem", postgres.url, "--robot", "wide")
    shell.assert_restores("a.mem", postgres.url, "wide")
    indexes = postgres.rows("SELECT indexname FROM pg_indexes WHERE indexname ~ '^vector_w[0-9].*hnsw'")
    assert indexes == ["vector_w2000_2000_l2_hnsw"]
    assert (
        "2000 dimensions"
        in postgres.psql("CREATE INDEX ON dormouse.vector_w2001_2001_l2 USING hnsw (vector vector_l2_ops)").stderr
    )
    assert "cannot exceed 16000" in postgres.psql("CREATE TABLE wider (v vector(16001))").stderr


def test_the_dot_product_is_indexed_and_has_the_stores_distances(postgres: Postgres, shell: Shell) -> None:
    shell.make("a.mem", [{"vectors": {"words": vector}} for vector in ([1, 1], [0, 0], [1, 2])], "words:2:dot")
    shell.run("sync", "push", "a.mem", postgres.url, "--robot", "reader")
    shell.assert_restores("a.mem", postgres.url, "reader")
    [index] = postgres.rows("SELECT indexdef FROM pg_indexes WHERE indexname = 'vector_words_2_dot_hnsw'")
    assert "vector_ip_ops" in index
    distances = postgres.rows(
        "SELECT vector <#> '[1,1]' AS distance FROM dormouse.vector_words_2_dot ORDER BY distance"
    )
    assert [float(distance) for distance in distances] == [-3, -2, 0]


def test_a_row_that_was_edited_is_noticed(postgres: Postgres, shell: Shell) -> None:
    shell.make("a.mem", [seen(1), seen(2)])
    ends = (postgres.url, "--robot", "edited")
    edits = ["UPDATE dormouse.pushed SET note = ''", "UPDATE dormouse.pushed SET score = 'NaN'"]
    for edit in [*edits, "DELETE FROM dormouse.vector_visual_2_l2", "DELETE FROM dormouse.pushed"]:
        shell.run("sync", "push", "a.mem", *ends, "--whole")
        postgres.rows(f"{edit} WHERE robot = 'edited' AND id = 2")
        assert "damaged" in shell.fails("sync", "pull", "new.mem", *ends)


def test_a_silent_server_is_given_up_on(shell: Shell) -> None:
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgres://robot@127.0.0.1:{silent.getsockname()[1]}/fleet?connect_timeout=1&sslmode=require"
        assert "no answer in 1 s" in shell.fails("sync", "robots", url)
