"""PyTensor refuses to be imported without a folder that it can write to. Lend it one when the usual one is not."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def ensure_writable() -> None:
    """Point PyTensor to a temporary folder, if its own cannot be written to."""
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    chosen = dict(flag.partition("=")[::2] for flag in flags.split(","))
    usual = os.path.expandvars("$LOCALAPPDATA/PyTensor") if os.name == "nt" else "~/.pytensor"
    folder = Path(os.path.expanduser(chosen.get("compiledir") or chosen.get("base_compiledir") or usual))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for place in (folder, *folder.glob("compiledir*"), *folder.glob("numba")):
            tempfile.TemporaryFile(dir=place).close()
    except OSError:
        spare = tempfile.mkdtemp(prefix="ppl-compare-")
        atexit.register(shutil.rmtree, spare, ignore_errors=True)
        os.environ["PYTENSOR_FLAGS"] = f"{flags},base_compiledir={spare},compiledir={spare}/compiled".lstrip(",")
