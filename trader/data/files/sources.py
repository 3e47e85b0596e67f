"""From a file of any supported kind to its cells."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path

import pyarrow as pa

from trader.config.file_format import DEFAULT_FORMAT, FileFormat
from trader.core.errors import InputError
from trader.data.files.cells import (
    MAX_BYTES,
    Cells,
    check_shape,
    damaged,
    frame_cells,
    too_large,
)
from trader.data.files.delimited import delimited_cells
from trader.data.files.workbooks import workbook_cells

_GZIP, _ZIP, _XLS, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
# What the unpackers raise on a damaged, encrypted or exotic archive.
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, zlib.error, zipfile.BadZipFile)


def read_cells(path: Path, file_format: FileFormat = DEFAULT_FORMAT) -> Cells:
    """Read delimited text, a workbook or Parquet, plain or packed. The content decides which."""
    source = str(path)
    try:
        size = path.stat().st_size
        if size > MAX_BYTES:
            raise too_large(source, MAX_BYTES, "bytes")
        with path.open("rb") as stream:
            data = _read_within_limit(stream, source, size)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from None
    try:
        data = _unpacked(data, source)
        if data.startswith((_ZIP, _XLS)):
            return workbook_cells(data, source, file_format.sheet)
    except InputError:
        raise
    except _DAMAGE as error:
        raise damaged(source, error) from None
    if data.startswith(_PARQUET):
        return _parquet_cells(data, source)
    return delimited_cells(data, source, file_format)


def _read_within_limit(stream: io.BufferedIOBase, source: str, expected: int = 0) -> bytes:
    parts, size = [], 0
    while part := stream.read(max(expected, 1 << 20)):
        parts.append(part)
        size += len(part)
        if size > MAX_BYTES:
            raise too_large(source, MAX_BYTES, "bytes")
    return b"".join(parts)


def _unpacked(data: bytes, source: str) -> bytes:
    if data.startswith(_GZIP):
        return _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(data)), source)
    if not data.startswith(_ZIP):
        return data
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise too_large(source, MAX_BYTES, "bytes")
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return data
    names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
    if len(names) != 1:
        raise InputError(f"{source} holds {len(names)} files. Unpack it and name those to read.")
    return archive.read(names[0])


def _parquet_cells(data: bytes, source: str) -> Cells:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(data))
        check_shape(source, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        table.validate(full=True)
        return frame_cells(table.to_pandas(date_as_object=False), source)
    except InputError:
        raise
    # pandas restores the index and labels from a free-form note, which can break in any way.
    except Exception as error:
        raise damaged(source, error) from None
