"""Programs and data that a machine may lack."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


def need_program(name):
    """The program's path. Without it the test is skipped, but in CI it fails."""
    path = shutil.which(name)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{name} is not on PATH")
    return path


def shared_data(relative):
    """A path under ../shared/data. Without it the test is skipped."""
    path = REPOSITORY.parent / "shared" / "data" / relative
    if not path.exists():
        pytest.skip(f"../shared/data/{relative} is absent")
    return path
