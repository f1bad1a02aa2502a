import pytest

from eigenlens.io.options import ReadOptions
from eigenlens.io.read import read_table


@pytest.fixture
def write_file(tmp_path):
    """Provide a function that writes text or bytes to a temporary file and returns its path."""

    def write_content(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


@pytest.fixture
def read_content(write_file):
    """Provide a function that reads text or bytes as a table, through a temporary file."""

    def read_text(content, variables_in_rows=False, ignore=(), only=None, **options):
        return read_table(
            write_file(content),
            ReadOptions(**options),
            variables_in_rows=variables_in_rows,
            ignore=ignore,
            only=only,
        )

    return read_text


@pytest.fixture
def small_blocks(monkeypatch):
    """Split a file of a few kilobytes into many blocks, with a head of ten rows."""
    monkeypatch.setattr("eigenlens.io.formats.text.CHUNK_BYTES", 1000)
    monkeypatch.setattr("eigenlens.io.formats.text.BYTES_PER_COLUMN", 1)
    monkeypatch.setattr("eigenlens.io.formats.text.HEAD_CELLS", 1)
    monkeypatch.setattr("eigenlens.io.formats.parquet.BATCH_CELLS", 1)
    monkeypatch.setattr("eigenlens.io.formats.arrays.SLICE_CELLS", 500)
