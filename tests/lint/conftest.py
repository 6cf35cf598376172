import os

import pytest

from tests.lint.support import Folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, out of the reach of any repository and of the user's settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.delenv("CROSSWIRE_RULES", raising=False)
    return Folder(tmp_path)
