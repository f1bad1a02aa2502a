"""Read the bytes of a file or pipe, and split text into chunks at row boundaries."""

import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import numpy as np

from eigenlens.io import limits
from eigenlens.utils.errors import InputError
from eigenlens.utils.messages import create_message

GZIP_MAGIC = b"\x1f\x8b"
GZIP_SAMPLE_BYTES = 2**17


@dataclass(frozen=True)
class ByteSource:
    """A file, or the bytes read from a pipe, with transparent gzip decompression."""

    origin: Path | bytes

    def open(self) -> IO[bytes]:
        if not self.is_compressed:
            return self._open_raw()
        return cast(IO[bytes], gzip.open(self.origin if isinstance(self.origin, Path) else self._open_raw()))

    @property
    def path(self) -> Path:
        """The path, for a format that needs random access to a file. A pipe raises `InputError`."""
        if isinstance(self.origin, Path):
            return self.origin
        raise create_access_error()

    def _open_raw(self) -> IO[bytes]:
        return self.origin.open("rb") if isinstance(self.origin, Path) else io.BytesIO(self.origin)

    @property
    def is_compressed(self) -> bool:
        with self._open_raw() as file:
            return file.read(2) == GZIP_MAGIC

    @property
    def size(self) -> int:
        """The decompressed size in bytes, which is an estimate for gzip."""
        with self._open_raw() as file:
            stored_size = file.seek(0, io.SEEK_END)
            if not self.is_compressed:
                return stored_size
            file.seek(max(0, stored_size - 4))
            declared_size = int.from_bytes(file.read(), "little")
            file.seek(0)
            estimated_size = int(stored_size * _estimate_compression_ratio(file.read(GZIP_SAMPLE_BYTES)))
        # The gzip trailer holds the size of the last member only, modulo 4 GiB.
        return max(1, declared_size if declared_size > 0.8 * estimated_size else estimated_size)


def create_access_error() -> InputError:
    return InputError(create_message("This kind of file cannot be read in blocks or from a pipe."))


def _estimate_compression_ratio(head_bytes: bytes) -> float:
    """Return the ratio of decompressed to compressed size for the first bytes of a gzip file."""
    n_bytes, remaining = 0, head_bytes
    while remaining.startswith(GZIP_MAGIC):
        member = zlib.decompressobj(zlib.MAX_WBITS | 16)
        n_bytes += len(member.decompress(remaining))
        remaining = member.unused_data
    return n_bytes / len(head_bytes)


@dataclass(frozen=True)
class Chunk:
    """The location of consecutive complete rows in a file. `offset` and `size` are in bytes."""

    offset: int
    size: int
    first_line: int
    n_lines: int
    is_last: bool

    def compute_progress(self, file_size: int) -> float:
        """Return the fraction read, below 1 until the last chunk because `file_size` may be an estimate."""
        return 1 if self.is_last else min(0.99, (self.offset + self.size) / file_size)


def iter_chunks(file: IO[bytes], chunk_bytes: int, first_line: int = 1) -> Iterator[tuple[Chunk, bytes]]:
    """Yield (chunk, data) pairs of about `chunk_bytes` each, from the current position of `file`."""
    offset, partial_row, data = file.tell(), b"", file.read(chunk_bytes)
    while data:
        # Reading ahead keeps a total row and the footnotes below it in the same chunk.
        next_data = file.read(chunk_bytes)
        if is_last := len(next_data) <= chunk_bytes // 8:
            data, next_data = data + next_data, b""
        end = len(data) if is_last else _find_last_row_end(data, partial_row.count(b'"'))
        if end:
            chunk_data, partial_row = b"".join((partial_row, memoryview(data)[:end])), b""
            n_lines = _count_lines(chunk_data)
            yield Chunk(offset, len(chunk_data), first_line, n_lines, is_last), chunk_data
            offset, first_line = offset + len(chunk_data), first_line + n_lines
        partial_row, data = partial_row + data[end:], next_data
        if len(partial_row) > limits.MAX_ROW_BYTES:
            raise InputError(
                create_message(
                    "Row {row} is longer than the limit of {max_megabytes} MB.",
                    row=first_line,
                    max_megabytes=limits.MAX_ROW_BYTES >> 20,
                )
            )


def _find_last_row_end(data: bytes, n_preceding_quotes: int) -> int:
    """Return the offset in `data` after the last line break that is outside quotes."""

    def find_line_start(stop: int) -> int:
        return data.rfind(b"\n", 0, stop) + 1 or data.rfind(b"\r", 0, max(0, stop - 1)) + 1

    end = unquoted_end = find_line_start(len(data))
    n_quotes = n_preceding_quotes + count_character(data, '"') - data.count(b'"', end)
    while n_quotes % 2 and unquoted_end:
        previous_start = find_line_start(max(0, data.rfind(b'"', 0, unquoted_end)))
        n_quotes, unquoted_end = n_quotes - data.count(b'"', previous_start, unquoted_end), previous_start
    return unquoted_end or end


def count_character(data: bytes, character: str) -> int:
    byte = ord(character)
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte)) if byte in data else 0


def _count_lines(data: bytes) -> int:
    n_line_feeds, n_returns = count_character(data, "\n"), count_character(data, "\r")
    n_lone_returns = n_returns - data.count(b"\r\n") if n_returns != n_line_feeds and n_returns else 0
    return n_line_feeds + n_lone_returns + (not data.endswith((b"\n", b"\r")))
