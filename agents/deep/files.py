"""Stable-Baselines3's saved models, recognised without loading torch."""

import json
import zipfile
from pathlib import Path
from typing import Any

from exploregym.errors import InputError
from exploregym.storage import PathLike


def model_file(path: PathLike) -> Path | None:
    """The SB3 model that `path` names, with or without `.zip`, or None if it names none."""
    file = Path(path).expanduser()
    if not file.is_file():
        file = Path(f"{file}.zip")
    if not zipfile.is_zipfile(file):
        return None
    with zipfile.ZipFile(file) as archive:
        return file if "_stable_baselines3_version" in archive.namelist() else None


def saved_facts(path: Any) -> dict[str, Any]:
    """The attributes of a saved model. Only numbers and text are readable here."""
    source = model_file(path) if isinstance(path, str | Path) else path
    try:
        with zipfile.ZipFile(source or path) as archive:
            facts: dict[str, Any] = json.loads(archive.read("data"))
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is missing, damaged, or not a saved model ({error}).") from error
    return facts
