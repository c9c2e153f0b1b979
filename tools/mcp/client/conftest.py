from pathlib import Path

import pytest

from robot import Robot


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def robot(tmp_path: Path) -> Robot:
    return Robot(tmp_path / "robot.mem")
