"""Where tables come from: files, standard input and data frames. A file's format is told from its first bytes."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

from reports.core.errors import InputError
from reports.inputs.body import NO_ROWS
from reports.inputs.files.delimited import read_delimited
from reports.inputs.files.labelled import is_spss, is_stata, read_labelled
from reports.inputs.files.typed import read_feather, read_frame, read_parquet
from reports.inputs.files.workbook import read_workbook
from reports.inputs.names import listing, show
from reports.inputs.table import Reading, Table

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
PARQUET, FEATHER = b"PAR1\x15", b"ARROW1\0"
COMPRESSED: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
MAX_UNPACKED = 4 * 10**9  # bytes


def read_table(source: Any, reading: Reading | None = None) -> Table:
    """The table in a file, on standard input ("-"), or in a pandas or Polars frame."""
    reading = reading or Reading()
    table = _read_path(os.fspath(source), reading) if isinstance(source, str | os.PathLike) else read_frame(source)
    if not table.height or not table.names:
        raise InputError(NO_ROWS)
    return replace(table, reading=reading)


def _read_path(path: str, reading: Reading) -> Table:
    if path == "-" and sys.stdin is None:
        raise InputError("Standard input is closed; name a file.")
    try:
        file = Path(path).expanduser()
        if path != "-" and file.is_file():
            with file.open("rb") as stream:
                if stream.read(8).startswith((PARQUET, FEATHER)) and reading.sheet is None:
                    return _read_columnar(file)
        data = sys.stdin.buffer.read() if path == "-" else file.read_bytes()
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path!r} ({reason}); check the path.") from None
    with ThreadPoolExecutor(1) as pool:
        digest = pool.submit(hashlib.sha256, data)
        return replace(_read_bytes(_unpacked(data), path, reading), sha256=digest.result().hexdigest())


def _read_columnar(file: Path) -> Table:
    """A Parquet or Feather file, which is never in memory whole."""
    with file.open("rb") as stream:
        start = stream.read(8)
        stream.seek(0)
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    return replace(read_parquet(file) if start.startswith(PARQUET) else read_feather(file), sha256=sha256)


def _read_bytes(data: bytes, path: str, reading: Reading) -> Table:
    if data.startswith((ZIP, OLD_EXCEL)):
        return read_workbook(data, reading.sheet)
    if reading.sheet is not None:
        raise InputError(f"{path!r} is not a workbook, so it has no sheet {show(reading.sheet)}; leave out --sheet.")
    if data.startswith(PARQUET):
        return read_parquet(data)
    if data.startswith(FEATHER):
        return read_feather(data)
    if is_stata(data) or is_spss(data):
        return read_labelled(data)
    return read_delimited(data, reading)


def _unpacked(data: bytes) -> bytes:
    """The content of a compressed file, or of a zip archive that holds one file. Anything else is returned as it is."""
    try:
        for signature, open_compressed in COMPRESSED.items():
            if data.startswith(signature):
                return _read_within_limit(open_compressed(io.BytesIO(data)))
        if data.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(data))
            if not {"[Content_Types].xml", "xl/workbook.xml", "mimetype"} & set(archive.namelist()):
                return _read_within_limit(archive.open(_only_file(archive)))
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        raise InputError(
            "The file is not a readable workbook or archive: it is damaged, or has a password; save it again."
        ) from None
    return data


def _only_file(archive: zipfile.ZipFile) -> str:
    """The name of the archive's one file, apart from what an operating system hides in it."""
    files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    names = [name for name in files if not PurePosixPath(name).name.startswith(".")]
    if len(names) != 1:
        raise InputError(f"The archive holds {len(names)} files ({listing(names)}); unpack it and name one of them.")
    return names[0]


def _read_within_limit(stream: IO[bytes]) -> bytes:
    content = io.BytesIO()
    while block := stream.read(1 << 24):
        content.write(block)
        if content.tell() > MAX_UNPACKED:
            raise InputError(f"The file unpacks to more than {MAX_UNPACKED / 1e9:.0f} GB; unpack it first.")
    return content.getvalue()
