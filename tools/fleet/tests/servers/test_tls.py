"""TLS to PostgreSQL, with psql as the judge of what libpq accepts."""

import contextlib
import socket
import threading
from collections.abc import Iterator

import pytest
from servers import Postgres
from shell import Shell

MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"]


@pytest.fixture(scope="module", autouse=True)
def databases(postgres: Postgres) -> Iterator[None]:
    postgres.rows("CREATE DATABASE tls_only; CREATE DATABASE plain_only; CREATE ROLE certified LOGIN")
    yield
    postgres.serve_certificate("server")


def both_connect(postgres: Postgres, shell: Shell, url: str) -> bool:
    """Whether psql connects. Fails unless Dormouse does the same."""
    ours, theirs = shell.start("sync", "robots", url), postgres.psql("SELECT 1", url)
    _, said = ours.communicate()
    assert (ours.returncode == 0) == (theirs.returncode == 0), f"{url}: {said} / {theirs.stderr}"
    return ours.returncode == 0


def verified(postgres: Postgres, root: str, host: str = "localhost", user: str = "robot") -> str:
    place = f"{user}@{host}:{postgres.port}/tls_only"
    return f"postgres://{place}?sslmode=verify-full&sslrootcert={postgres.folder}/{root}.crt"


def test_each_mode_is_as_in_libpq_but_none_falls_back_to_plain_text(postgres: Postgres, shell: Shell) -> None:
    root, stranger = (f"&sslrootcert={postgres.folder}/{name}.crt" for name in ("root", "stranger"))
    outcomes = set()
    for host, database in [("localhost", "tls_only"), ("localhost", "plain_only"), ("127.0.0.1", "tls_only")]:
        for mode in MODES:
            for roots in ["", root, stranger, "&sslrootcert=system"]:
                url = f"postgres://robot@{host}:{postgres.port}/{database}?sslmode={mode}{roots}"
                if (mode, database) == ("prefer", "plain_only"):
                    shell.fails("sync", "robots", url)
                else:
                    outcomes.add(both_connect(postgres, shell, url))
    assert outcomes == {False, True}


def test_a_failed_handshake_is_not_retried_in_plain_text(shell: Shell) -> None:
    connections = []

    def offer_tls_and_babble(server: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                with server.accept()[0] as connection:
                    connections.append(connection.recv(8))
                    connection.sendall(b"S")
                    connection.recv(1 << 16)
                    connection.sendall(b"this is not TLS")

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=offer_tls_and_babble, args=[server])
        thread.start()
        try:
            said = shell.fails("sync", "robots", f"postgres://robot@127.0.0.1:{server.getsockname()[1]}/fleet")
        finally:
            server.shutdown(socket.SHUT_RDWR)
            thread.join()
    assert "TLS handshake" in said and len(connections) == 1


def test_version_1_certificates_as_the_postgresql_manual_makes_them_are_accepted(
    postgres: Postgres, shell: Shell
) -> None:
    postgres.certify("middle", "/CN=middle", "-CA", "root.crt", "-CAkey", "root.key")
    for name, subject, issuer in [
        ("v1", "localhost", "root"),
        ("v1-chained", "localhost", "middle"),
        ("v1-client", "certified", "root"),
    ]:
        postgres.openssl(f"req -new -nodes -text -out {name}.csr -keyout {name}.key -subj /CN={subject}")
        # The manual's own command makes version 1 only with OpenSSL before 3.2.
        version_1 = "-x509v1 -config /dev/null"
        postgres.openssl(f"req -in {name}.csr {version_1} -text -CA {issuer}.crt -CAkey {issuer}.key -out {name}.crt")
        assert "Version: 1" in (postgres.folder / f"{name}.crt").read_text()
    with open(postgres.folder / "v1-chained.crt", "a") as chain:
        chain.write((postgres.folder / "middle.crt").read_text())

    client = f"&sslcert={postgres.folder}/v1-client.crt&sslkey={postgres.folder}/v1-client.key"
    for name, protocol in [("v1", "TLSv1.2"), ("v1-chained", "TLSv1.3")]:
        postgres.serve_certificate(name, protocol)
        assert both_connect(postgres, shell, f"postgres://robot@localhost:{postgres.port}/tls_only")
        assert both_connect(postgres, shell, verified(postgres, "root"))
        assert not both_connect(postgres, shell, verified(postgres, "stranger"))
        assert both_connect(postgres, shell, verified(postgres, "root", user="certified") + client)
        assert not both_connect(postgres, shell, verified(postgres, "root", user="certified"))


@pytest.mark.parametrize(
    ("common_name", "alternatives", "hosts"),
    [
        ("localhost", "", ["localhost"]),
        ("127.0.0.1", "", ["127.0.0.1"]),
        ("localhost", "DNS:other", []),
        ("localhost", "IP:127.0.0.1", ["localhost", "127.0.0.1"]),
        ("127.0.0.1", "IP:127.0.0.2", []),
        ("other", "DNS:127.0.0.1,DNS:LocalHost", ["localhost", "127.0.0.1"]),
    ],
)
def test_a_self_signed_certificate_is_checked_by_name(
    postgres: Postgres, shell: Shell, common_name: str, alternatives: str, hosts: list[str]
) -> None:
    extension = ["-addext", f"subjectAltName={alternatives}"] if alternatives else []
    postgres.certify("named", f"/CN={common_name}", *extension)
    postgres.serve_certificate("named")
    for host in ["localhost", "127.0.0.1"]:
        url = verified(postgres, "named", host)
        assert both_connect(postgres, shell, url) == (host in hosts)
        assert host in hosts or "hostname mismatch" in shell.fails("sync", "robots", url)


def test_an_expired_certificate_is_refused(postgres: Postgres, shell: Shell) -> None:
    postgres.certify("expired", "/CN=localhost", "-not_before", "20200101000000Z", "-not_after", "20210101000000Z")
    postgres.serve_certificate("expired")
    assert "has expired" in shell.fails("sync", "robots", verified(postgres, "expired"))


def test_a_revoked_certificate_is_refused(postgres: Postgres, shell: Shell) -> None:
    postgres.serve_certificate("server")
    (postgres.folder / "index").touch()
    (postgres.folder / "ca.conf").write_text("[ca]\ndefault_ca = root\n[root]\ndatabase = index\n")
    authority = "ca -config ca.conf -cert root.crt -keyfile root.key -md sha256"
    postgres.openssl(f"{authority} -gencrl -crldays 1 -out none.crl")
    postgres.openssl(f"{authority} -revoke server.crt")
    postgres.openssl(f"{authority} -gencrl -crldays 1 -out server.crl")
    url = verified(postgres, "root")
    assert both_connect(postgres, shell, f"{url}&sslcrl={postgres.folder}/none.crl")
    assert not both_connect(postgres, shell, f"{url}&sslcrl={postgres.folder}/server.crl")
    (shell.folder / ".postgresql").mkdir()
    (shell.folder / ".postgresql/root.crl").symlink_to(postgres.folder / "server.crl")
    assert "revoked" in shell.fails("sync", "robots", url)


def test_a_client_key_may_have_a_pass_phrase(postgres: Postgres, shell: Shell) -> None:
    postgres.serve_certificate("server")
    postgres.certify("client", "/CN=certified", "-CA", "root.crt", "-CAkey", "root.key")
    postgres.openssl("pkey -in client.key -aes256 -passout pass:open-sesame -out locked.key")
    client = f"&sslcert={postgres.folder}/client.crt&sslkey={postgres.folder}/locked.key"
    url = verified(postgres, "root", user="certified") + client
    assert both_connect(postgres, shell, f"{url}&sslpassword=open-sesame")
    assert not both_connect(postgres, shell, f"{url}&sslpassword=open-barley")
    for wrong in ["", "&sslpassword=open-barley", "&sslpassword=open%00barley"]:
        said = shell.fails("sync", "robots", url + wrong)
        assert "sslpassword" in said and "barley" not in said
