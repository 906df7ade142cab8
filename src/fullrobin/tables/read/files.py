"""A path to a Source: the bytes, and which reader they go to."""

import importlib
import lzma
import zlib
from collections.abc import Collection
from pathlib import Path

from fullrobin.common.errors import InputError, did_you_mean
from fullrobin.common.limits import MAX_FILE_BYTES
from fullrobin.tables.cells import Source
from fullrobin.tables.options import Reading
from fullrobin.tables.read.delimited import read_delimited

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"


def read_file(path: Path | str, reading: Reading, wanted: Collection[str]) -> Source:
    """`wanted` are names that the header should have. They tell it from titles, and its sheet from others."""
    path = Path(path).expanduser()
    data = _content(path)
    if data.startswith((_ZIP, _OLD_EXCEL)):
        from fullrobin.tables.read.workbook import read_workbook

        return read_workbook(path.name, data, reading, wanted)
    if data.startswith(_PARQUET) and b"\0" in data:
        from fullrobin.tables.read.parquet import read_parquet

        return read_parquet(path.name, data)
    return read_delimited(path.name, data, reading, wanted)


def _content(path: Path) -> bytes:
    """Read once from start to end, so that a pipe works too."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the table's file.")
    if not path.exists():
        neighbours = [other.name for other in path.parent.glob("*")]
        raise InputError(f"There is no file {path}.{did_you_mean(path.name, neighbours)}")
    too_large = InputError(
        f"{path} holds more than {MAX_FILE_BYTES / 1e9:g} GB, which is the limit. Use a part of it."
    )
    blocks: list[bytes] = []
    try:
        size = path.stat().st_size
        if size > MAX_FILE_BYTES:
            raise too_large
        with importlib.import_module(_COMPRESSORS.get(path.suffix.lower(), "io")).open(path, "rb") as file:
            while block := file.read(max(size, 1 << 22)):
                blocks.append(block)
                if sum(map(len, blocks)) > MAX_FILE_BYTES:
                    raise too_large
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    return b"".join(blocks)
