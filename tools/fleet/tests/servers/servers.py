"""SeaweedFS and PostgreSQL on loopback, each with a folder of its own."""

import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

PROGRAMS = Path(os.environ["FLEET_SERVERS"], "bin").resolve()
KEY_ID, SECRET, PASSWORD = "TESTKEY0123456789", "test-secret-0123456789", "pass word/0123456789"


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def wait_until(holds: Callable[[], object], what: str, pause: float = 0.1) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(pause)


class Server:
    command: list[str]
    url: str
    variables: dict[str, str]

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def is_ready(self) -> bool:
        raise NotImplementedError

    def is_receiving(self) -> bool:
        """Whether it has part of a large push."""
        raise NotImplementedError

    def start(self) -> None:
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=self.folder)
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), "the server")
        assert self.process.poll() is None, (self.folder / "log").read_text()[-3000:]

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Seaweed(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        # Without the right to make buckets, since SeaweedFS would make a missing one.
        robot = {"name": "robot", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}]}
        admin = {"name": "admin", "credentials": [{"accessKey": "admin", "secretKey": SECRET}]}
        identities = [robot | {"actions": ["Read", "Write", "List"]}, admin | {"actions": ["Admin"]}]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        self.command = [
            *(str(PROGRAMS / "weed"), "server", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-dir=."),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=500"),
            *("-volume.max=20", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        self.url, self.endpoint = "s3://fleet/acme", f"http://127.0.0.1:{ports['s3.port']}"
        self.variables = {
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": self.endpoint,
        }

    def curl(self, path: str, *options: str) -> subprocess.CompletedProcess[bytes]:
        signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"admin:{SECRET}"]
        signed += ["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--noproxy", "*"]
        return subprocess.run(["curl", "-fsS", *signed, *options, f"{self.endpoint}/{path}"], capture_output=True)

    def is_ready(self) -> bool:
        self.curl("fleet", "-X", "PUT")
        return self.curl("fleet/ready", "-X", "PUT", "-d", "yes", "--max-time", "5").returncode == 0

    def is_receiving(self) -> bool:
        return b"<UploadId>" in self.curl("fleet?uploads=").stdout


class Postgres(Server):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        [self.port] = free_ports(1)
        for name in ("root", "stranger"):
            self.certify(name, f"/CN={name}")
        signed = ("-CA", "root.crt", "-CAkey", "root.key", "-addext", "basicConstraints=CA:FALSE")
        self.certify("server", "/CN=localhost", *signed, "-addext", "subjectAltName=DNS:localhost")
        (folder / "password").write_text(PASSWORD)
        # PostgreSQL refuses to run as root.
        as_user = ["unshare", "--user", "--map-user=65534"] if os.geteuid() == 0 else []
        initdb = [str(PROGRAMS / "initdb"), "data", "-U", "robot", "--pwfile=password", "-E", "UTF8", "--no-sync"]
        subprocess.run([*as_user, *initdb, "-A", "scram-sha-256"], cwd=folder, check=True, capture_output=True)
        (folder / "data/pg_hba.conf").write_text(
            "local all all trust\n"
            "hostssl all certified 127.0.0.1/32 cert\n"
            "hostnossl tls_only all 127.0.0.1/32 reject\n"
            "hostssl plain_only all 127.0.0.1/32 reject\n"
            "host all all 127.0.0.1/32 scram-sha-256\n"
        )
        settings = "listen_addresses=127.0.0.1 ssl=on ssl_ca_file=../root.crt"
        settings += f" ssl_cert_file=../server.crt ssl_key_file=../server.key port={self.port}"
        self.command = [
            *as_user,
            str(PROGRAMS / "postgres"),
            "-D",
            "data",
            *(f"--{setting}" for setting in settings.split()),
        ]
        self.command.append(f"--unix_socket_directories={folder}")
        self.url, self.variables = f"postgres://robot@127.0.0.1:{self.port}/postgres", {"PGPASSWORD": PASSWORD}

    def certify(self, name: str, subject: str, *options: str) -> None:
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key")
        request = [str(PROGRAMS / "openssl"), "req", "-x509", *key, "-out", f"{name}.crt", "-subj", subject]
        subprocess.run([*request, *options], cwd=self.folder, check=True, capture_output=True)

    def openssl(self, arguments: str) -> None:
        subprocess.run([str(PROGRAMS / "openssl"), *arguments.split()], cwd=self.folder, check=True)

    def serve_certificate(self, name: str, protocol_max: str = "TLSv1.3") -> None:
        self.kill()
        self.command += [f"--ssl_cert_file=../{name}.crt", f"--ssl_key_file=../{name}.key"]
        self.command += [f"--ssl_max_protocol_version={protocol_max}"]
        self.start()

    def psql(self, script: str, url: str = "") -> subprocess.CompletedProcess[str]:
        command = [str(PROGRAMS / "psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", url or self.url]
        return subprocess.run(command, input=script, env=self.variables, capture_output=True, text=True)

    def rows(self, script: str) -> list[str]:
        done = self.psql(script)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    def is_ready(self) -> bool:
        return self.psql("SELECT 1").returncode == 0

    def is_receiving(self) -> bool:
        return bool(self.rows("SELECT 1 FROM pg_stat_activity WHERE query LIKE 'COPY dormouse.%'"))

    def kill(self) -> None:
        # As good as a crash, and takes the server's other processes along.
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
