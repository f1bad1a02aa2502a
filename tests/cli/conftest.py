import pytest

from tests.factories import make_frame


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Change to a temporary working directory that contains data.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "C")
    make_frame().to_csv("data.csv")
    return tmp_path
