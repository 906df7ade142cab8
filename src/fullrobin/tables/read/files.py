"""A path to a Source: the bytes, and which reader they go to."""

import importlib
import io
import lzma
import re
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from fullrobin.common.errors import InputError, did_you_mean
from fullrobin.tables.cells import Source, check_size
from fullrobin.tables.options import Reading
from fullrobin.tables.read.delimited import read_delimited
from fullrobin.tables.read.layout import HEAD_ROWS
from fullrobin.tables.read.statistics import READERS, read_statistics

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_BLOCK = 16_000_000
_UNCHECKED = 250_000_000
"""A packed file that holds more is measured to its end before it is kept in memory."""


def read_file(path: Path | str, reading: Reading, wanted: Collection[str]) -> Source:
    """`wanted` are names that the header should have. They tell it from titles, and its sheet from others."""
    path = Path(path).expanduser()
    _check_file(path)
    if path.suffix.lower() in READERS:
        return read_statistics(path, reading.encoding)
    data = _content(path)
    if data.startswith((_ZIP, _OLD_EXCEL)):
        from fullrobin.tables.read.workbook import read_workbook

        return read_workbook(path.name, data, reading, wanted)
    if data.startswith(_PARQUET) and b"\0" in data:
        from fullrobin.tables.read.parquet import read_parquet

        return read_parquet(path.name, data)
    return read_delimited(path.name, data, reading, wanted)


def _check_file(path: Path) -> None:
    if not path.exists():
        neighbours = [other.name for other in path.parent.glob("*")]
        raise InputError(f"There is no file {path}.{did_you_mean(path.name, neighbours)}")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the table's file.")
    check_size(path.name, size=path.stat().st_size)


def _content(path: Path) -> bytes:
    content, blocks = io.BytesIO(), _blocks(path)
    for block in blocks:
        content.write(block)
        is_packed = path.suffix.lower() in _COMPRESSORS and path.is_file()
        if is_packed and content.tell() > _UNCHECKED / 10:  # Not sooner: a cut file ends in any bytes.
            check_size(path.name, size=_stated_size(path))
        if is_packed and content.tell() > _UNCHECKED:
            content.close()
            sum(map(len, blocks))
            return b"".join(_blocks(path))
    return content.getvalue()


def _stated_size(path: Path) -> int:
    """The least that a packed file holds, by gzip's last four bytes or xz's index. bzip2 does not say."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1_000_000, 0))
        tail = file.read()
    if path.suffix.lower() == ".xz" and tail.endswith(b"YZ"):
        index = tail[-16 - 4 * int.from_bytes(tail[-8:-4], "little") : -16]
        numbers = re.findall(rb"[\x80-\xff]*[\0-\x7f]", index)[3::2] if index[:1] == b"\0" else []
        return sum((byte & 127) << 7 * place for number in numbers for place, byte in enumerate(number))
    return int.from_bytes(tail[-4:], "little") if path.suffix.lower() == ".gz" else 0


def _blocks(path: Path) -> Iterator[bytes]:
    """From start to end, so that a pipe works too."""
    size, lines, is_text = 0, 0, True
    try:
        with importlib.import_module(_COMPRESSORS.get(path.suffix.lower(), "io")).open(path, "rb") as file:
            while block := file.read(_BLOCK):
                is_text = is_text if size else not block.startswith((_ZIP, _OLD_EXCEL, _PARQUET))
                size, codes = size + len(block), np.frombuffer(block, np.uint8)
                ends = is_text and int(np.count_nonzero(codes == 10) or np.count_nonzero(codes == 13))
                lines += ends
                check_size(path.name, rows=lines - HEAD_ROWS, size=size)
                if is_text and len(block) == _BLOCK and not ends:
                    raise InputError(
                        f"{path.name} has a line of over {_BLOCK / 1e6:g} MB, so it is no table."
                    )
                yield block
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
