"""A folder of results. docs/studies.md describes the format.

Every file is written whole or not at all, and a part's name says which runs of which settings it
holds. So a kill at any moment loses only the batches that were being played.
"""

import collections
import contextlib
import dataclasses
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from exploregym import storage
from exploregym.errors import InputError
from exploregym.experiments.fingerprints import key_of
from exploregym.experiments.records import POINTS, Batch, Entry, Place, Series

INDEX = "results.json"
MOST_RUNS = 20_000_000
MOST_FIGURES = 500_000_000
_PART = re.compile(r"([0-9a-f]{16})-(\d+)-(\d+)\.npz")


@dataclasses.dataclass
class Index:
    """What a folder holds, or is meant to."""

    places: dict[str, Place] = dataclasses.field(default_factory=dict)
    entries: list[Entry] = dataclasses.field(default_factory=list)
    # "title", "commands", "study" (the file's text), "objective" and "versions".
    about: dict[str, Any] = dataclasses.field(default_factory=dict)


class Store:
    """Reads a folder. To write, open it with `writing`."""

    def __init__(self, folder: storage.PathLike) -> None:
        self.folder = Path(folder).expanduser()
        self.parts: dict[str, list[Path]] = collections.defaultdict(list)
        for path in sorted(self.folder.glob("parts/*.npz")):
            if match := _PART.fullmatch(path.name):
                self.parts[match[1]].append(path)

    def read_index(self) -> Index:
        path = self.folder / INDEX
        if not path.is_file():
            raise InputError(
                f"There are no results in {self.folder}: it has no {INDEX}. Give the folder that "
                "`compare --out` or `run` wrote."
            )
        try:
            stored = json.loads(path.read_bytes())
            storage.check_format(stored["format"], path)
            places = {label: Place(**place) for label, place in stored["environments"].items()}
            index = Index(places, [Entry(**e) for e in stored["entries"]], dict(stored["about"]))
            _check_index(index)
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{path} is damaged, or is not exploregym's ({type(error).__name__}: {error}). "
                "Restore it from a copy, or move it away and run the same command again."
            ) from None
        for place in places.values():
            picture = self._picture(place)
            place.picture = picture.read_bytes() if picture.is_file() else None
        return index

    def fill(self, series: Series) -> None:
        """Give a series the stored runs that belong to it."""
        entry = series.entry
        for path in self.parts[entry.key]:
            if int(path.name.split("-")[1]) >= entry.seeds:
                continue
            try:
                part = storage.read_tree(path, "batch of runs")
            except InputError as error:
                raise InputError(f"{error} Or delete it, and its runs are played again.") from None
            marks, values = part["marks"], part["values"]
            if part["key"] != entry.key or values.shape[1:] != (len(marks), len(entry.columns)):
                raise InputError(f"{path} holds other runs than its name says. Delete it.")
            held = np.isin(entry.marks, marks)
            if held[len(entry.early) :].all():
                curves = np.full((len(values), *series.values.shape[1:]), np.nan)
                curves[:, held] = values[:, np.isin(marks, entry.marks)]
                series.add(Batch(part["start"], curves, part["errors"]))

    def write_batch(self, entry: Entry, batch: Batch) -> None:
        path = self.folder / "parts" / f"{entry.key}-{batch.start}-{batch.stop}.npz"
        part = {"key": entry.key, "start": batch.start, "marks": entry.marks}
        part |= {"values": batch.values, "errors": batch.errors}
        storage.write_tree(path, "batch of runs", part)
        self.parts[entry.key].append(path)

    def admit(self, new: Index, overwrite: bool) -> None:
        """Add `new` to the index, unless that would mix or lose results."""
        index = new
        if (self.folder / INDEX).exists():
            index = merged(self.read_index(), new, overwrite, self.folder)
        for place in index.places.values():
            if place.picture and not self._picture(place).exists():
                with storage.atomic_write(self._picture(place)) as file:
                    file.write(place.picture)
        stored = {
            "format": storage.FORMAT,
            "about": index.about,
            "environments": {
                label: {"settings": place.settings, "lower_bound": place.lower_bound}
                for label, place in index.places.items()
            },
            "entries": [vars(entry) for entry in index.entries],
        }
        with storage.atomic_write(self.folder / INDEX) as file:
            file.write(json.dumps(stored, indent=1).encode())

    def _picture(self, place: Place) -> Path:
        return self.folder / "pictures" / f"{key_of(place.settings)}.png"


@contextlib.contextmanager
def locked(folder: storage.PathLike) -> Iterator[Path]:
    """The folder, for this process alone. The system frees the lock if the process is killed."""
    import filelock

    path = Path(folder).expanduser()
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Give the name of a folder.")
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another process is writing to {path}. Wait for it to end, or use another folder."
        ) from None
    try:
        yield path
    finally:
        lock.release()


@contextlib.contextmanager
def writing(folder: storage.PathLike) -> Iterator[Store]:
    with locked(folder) as path:
        for draft in path.glob("parts/.*.partial"):
            draft.unlink()
        yield Store(path)


def merged(old: Index, new: Index, overwrite: bool, folder: Path) -> Index:
    """Both indexes as one. A label keeps its meaning, unless `overwrite` lets `new` change it."""

    def refuse(what: str, before: dict[str, Any], now: dict[str, Any]) -> None:
        if not overwrite:
            raise InputError(
                f"{folder} holds results for {what} with other settings: {_change(before, now)}. "
                "Use another folder or label, or replace them with --overwrite (overwrite=True)."
            )

    changed = set()
    for label in old.places.keys() & new.places.keys():
        if old.places[label].settings != new.places[label].settings:
            refuse(label, old.places[label].settings, new.places[label].settings)
            changed.add(label)
    asked = collections.defaultdict(list)
    for entry in new.entries:
        asked[entry.env, entry.agent].append(entry)
    kept, awaiting, most = [], [], {}
    for entry in (entry for entry in old.entries if entry.env not in changed):
        if (rivals := asked.get((entry.env, entry.agent))) is None:
            kept.append(entry)
            continue
        # What a grid varies may change, since its choice is made anew from the tuning runs.
        before, now = _without_grid(entry), _without_grid(rivals[0])
        if before != now:
            refuse(f"{entry.agent} on {entry.env}", before, now)
        elif not entry.tuning and all(rival.tuning for rival in rivals):
            awaiting.append(entry)  # The earlier choice stands until the new one is made.
        most[entry.key] = entry
    entries = [_longer(entry, most.get(entry.key, entry)) for entry in new.entries]
    commands = [*old.about.get("commands", []), *new.about["commands"]] if kept else []
    about = old.about | new.about | ({"commands": list(dict.fromkeys(commands))} if kept else {})
    return Index(old.places | new.places, [*kept, *entries, *awaiting], about)


def _without_grid(entry: Entry) -> dict[str, Any]:
    return {name: value for name, value in entry.settings.items() if name != "grid"}


def _longer(new: Entry, old: Entry) -> Entry:
    """Asking for fewer seeds hides none of those that are stored."""
    if old.seeds <= new.seeds:
        return new
    return dataclasses.replace(new, seeds=old.seeds, points=min(old.points, new.points))


def _change(before: dict[str, Any], now: dict[str, Any]) -> str:
    name = next(name for name in before | now if before.get(name) != now.get(name))
    was, is_now = before.get(name), now.get(name)
    if isinstance(was, dict) and isinstance(is_now, dict):
        return _change(was, is_now)
    return f"{name} was {str(was)[:80]} and is now {str(is_now)[:80]}"


def _check_index(index: Index) -> None:
    for entry in index.entries:
        sound = (
            entry.env in index.places
            and isinstance(entry.agent, str)
            and isinstance(entry.seeds, int)
            and isinstance(entry.budget, int)
            and 0 < entry.seeds <= MOST_RUNS
            and 0 < entry.budget < 2**63
            and entry.points in POINTS
            and entry.unit in ("step", "episode")
            and entry.columns[0] == "reward"
        )
        if not sound:
            raise ValueError(f"the entry for {entry.agent!r} makes no sense")
    if sum(e.seeds * e.points * len(e.columns) for e in index.entries) > 4 * MOST_FIGURES:
        raise ValueError("it lists more runs than can be held")
