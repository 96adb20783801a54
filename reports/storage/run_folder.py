"""A run on disk: JSON and plain arrays, enough to serve `load`, `predict`, `rank` and `study` with no pickle."""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from reports.analysis.datatrees import draws_tree
from reports.analysis.run import Run
from reports.core.errors import InputError
from reports.core.parameters import Values
from reports.core.request import Request
from reports.core.results import FORMAT, Result
from reports.inputs import Rows
from reports.models.adapter import Adapter, adapter_class
from reports.models.origin import Origin
from reports.models.read_origin import restore_origin
from reports.storage import data_path, files, posterior_file

RESULT = "result.json"
PAGE = "report.html"
POSTERIOR = "posterior.nc"
ENCODING = "encoding.json"
ARRAYS = "arrays.npz"
MARKS = {PAGE: b"ppl-compare fit ", ENCODING: b'"dropped"', ARRAYS: b"column_0.npy", POSTERIOR: b"log_prior"}
DEFAULT_PARENT = Path("ppl-compare-runs")


def default_folder(request: Request, rows: Rows) -> Path:
    """A folder named by the request and the rows, so that only the same fit can land there again."""
    identity = hashlib.sha256(json.dumps([request.to_json(), rows.digest()]).encode()).hexdigest()[:12]
    stem = re.sub(r"\W+", "-", Path(request.data or "").stem.removeprefix("demo:")).strip("-")[:40]
    return DEFAULT_PARENT / "-".join(filter(None, [request.model, stem, identity]))


def check_destination(folder: Path) -> None:
    """Raise InputError if saving a run there would replace somebody else's file."""
    files.check_destination(folder, [RESULT, PAGE, POSTERIOR, ENCODING, ARRAYS], RESULT, MARKS)


def save(run: Run, page: str, folder: Path) -> str:
    """Write the run and its page, replacing an earlier run there in one step. Returns the text of its result.json."""
    posterior = draws_tree(run)
    netcdf = None if posterior is None else posterior_file.as_bytes(posterior)
    columns, arrays = run.origin.rows.to_saved()
    for group, values in (("mle", run.mle), ("state", run.state)):
        arrays |= {f"{group}.{name}": np.asarray(value) for name, value in values.items()}
    encoding = files.as_json({"rows": columns, "model": run.origin.encoding()})
    writers: dict[str, files.Writer | None] = {
        PAGE: files.text_writer(page),
        ENCODING: files.text_writer(encoding),
        ARRAYS: lambda path: np.savez(path, allow_pickle=False, **arrays),
        POSTERIOR: None if netcdf is None else lambda path: path.write_bytes(netcdf),
    }
    names = [RESULT, *(name for name, writer in writers.items() if writer)]
    result = msgspec.structs.replace(
        _as_saved(run, folder / RESULT, names),
        fingerprint=_fingerprint(encoding, arrays),
        posterior_fingerprint=msgspec.UNSET if netcdf is None else _checksum(netcdf),
    )
    manifest = files.as_json(result.to_json())
    writers[RESULT] = files.text_writer(manifest)
    files.write_folder(folder, writers, RESULT, MARKS)
    return manifest


def replace_page(folder: Path, page: str, manifest: str) -> None:
    """Give a saved run a new page, unless another run has taken its place. `manifest` is what `save` returned."""
    with files.explaining_failure(folder / PAGE), files.opened(folder):
        if (folder / RESULT).read_bytes().splitlines() == manifest.encode(errors="replace").splitlines():
            files.write_text(folder / PAGE, page)


def save_result(run: Run, file: Path) -> None:
    """Write the result alone, as a baseline in one file."""
    files.write_text(file, files.as_json(_as_saved(run, file, [file.name]).to_json()))


def _as_saved(run: Run, file: Path, names: list[str]) -> Result:
    """The result, with the way from `file` to its data and the names of the files that are written with it."""
    request = data_path.with_data_paths(run.result.request, run.data_file or run.model.request.data, file)
    return msgspec.structs.replace(run.result, format=FORMAT, request=request, files=names)


def _fingerprint(encoding: str, arrays: Values) -> str:
    """A checksum that ties result.json to the two files saved with it. It ignores line ends, which Git may rewrite."""
    total = zlib.crc32(json.dumps(json.loads(encoding)).encode())
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]), zlib.crc32(name.encode(), total))
    return f"{total:08x}"


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def manifest_path(path: Path, name: str = RESULT) -> Path:
    """The JSON file of a saved run or study, given its folder or the file itself."""
    return path / name if os.path.isdir(path) else path


def read_result(path: Path) -> Result:
    """A run's result.json, with every field checked."""
    saved = read_manifest(path)
    with suppress(msgspec.ValidationError, InputError):
        result = Result.from_json(saved)
        if result.request.rechecked().model == result.model:
            return result
    raise InputError(f"{manifest_path(path)} is damaged, or is not the result of a fit; run the fit again.")


def read_manifest(path: Path, name: str = RESULT, noun: str = "", newest: int = FORMAT) -> dict[str, Any]:
    """The JSON of a saved run or study, given its folder or the file itself."""
    try:
        path = manifest_path(path, name)
        with files.opened(path.parent):
            saved = json.loads(path.read_text(encoding="utf-8-sig"))
        newer = saved["format"] > newest
        complete = isinstance(saved.get("request"), dict) and saved["format"] in range(1, newest + 1)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"There is no saved {noun or 'run'} at {path}; give a folder that ppl-compare wrote."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        newer = complete = False
    if newer:
        raise InputError(f"{path} has format {saved['format']}, newer than this version reads; upgrade ppl-compare.")
    if not complete:
        raise InputError(f"{path} is damaged, or was not written by ppl-compare; run the {noun or 'fit'} again.")
    return saved


def open_run(path: Path) -> Run:
    """The run that is saved in a folder. Raises InputError if any of its files is damaged."""
    file = manifest_path(path)
    folder = file.parent
    with files.opened(folder):
        result = read_result(file)
        with _reading(folder / ARRAYS), np.load(folder / ARRAYS, allow_pickle=False) as archive:
            arrays = dict(archive)
        with _reading(folder / ENCODING):
            encoding = (folder / ENCODING).read_text(encoding="utf-8-sig")
            fingerprint = _fingerprint(encoding, arrays)
        with _reading(folder, f"holds files that are damaged or from different runs ({ENCODING}, {ARRAYS})"):
            _require(result.fingerprint == fingerprint)
            model, origin = _restore(result, json.loads(encoding), arrays)
            mle = model.layout.shaped(_group(arrays, "mle"))
        with _reading(folder / POSTERIOR, "is missing, damaged or from another run"):
            sampled = result.parameters[0].mean is not None
            chains, stats = _read_posterior(folder / POSTERIOR, model, result) if sampled else (None, {})
    return Run(result, mle, _group(arrays, "state"), chains, model, origin, stats, data_path.find(result.request, file))


@contextmanager
def _reading(path: Path, fault: str = "is missing or damaged") -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception:  # each library has its own ways of failing on a damaged file
        raise InputError(f"{path} {fault}; run the fit again.") from None


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("the files do not belong together")


def _group(arrays: Values, group: str) -> Values:
    return {key.partition(".")[2]: value for key, value in arrays.items() if key.startswith(f"{group}.")}


def _restore(result: Result, encoding: dict[str, Any], arrays: Values) -> tuple[Adapter, Origin]:
    request = result.request.rechecked()
    origin = restore_origin(request, Rows.from_saved(encoding["rows"], arrays), encoding["model"])
    model = adapter_class(request.variant).from_origin(request, origin)
    _require([row.name for row in result.parameters] == model.layout.names)
    _require(result.rows.digest == origin.rows.digest())
    return model, origin


def _read_posterior(path: Path, model: Adapter, result: Result) -> tuple[Values, Values]:
    """The draws and their statistics, after checking the file's bytes, and that their means are those of the result."""
    _require(result.posterior_fingerprint in (msgspec.UNSET, _checksum(path.read_bytes())))  # format 1 may have none
    chains, stats = posterior_file.read(path, model, result.format)
    means, sds = np.array([(row.mean, row.sd) for row in result.parameters], dtype=float).T
    found = model.layout.flatten(chains, leading=2).mean(axis=(0, 1))
    _require((np.abs(found - means) <= 1e-6 * sds + 1e-9 * abs(means)).all())
    return chains, stats
