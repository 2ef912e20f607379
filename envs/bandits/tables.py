"""A user's data, as the arrays that a kernel needs. Whatever is unusable is refused by column."""

import os
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from exploregym.errors import InputError, check_room, unknown
from exploregym.kernel import Floats, Floats2, Ints, read_only

MOST_CATEGORIES = 1000  # In one feature, where each becomes a column.
# pandas would also take "None" for a missing value, but it is a common name for an action.
_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]

_DRESSED_NUMBER = r"[-+($€£ ]*\d[\d.,' ]*[%)$€£]?"  # Such as 1,200.5 or $12 or 3,5 %.


class Data:
    """Columns that are named in `table`, or given outright."""

    def __init__(self, table: Any) -> None:
        self.from_file = isinstance(table, str | os.PathLike)
        self.table = (
            None if table is None else _read(table) if self.from_file else _frame(table, "data")
        )
        self.rows = None if self.table is None else len(self.table)
        self.used: list[Any] = []

    def numbers(self, given: Any, option: str) -> Floats:
        return read_only(_numbers(self._column(given, option)))

    def classes(self, given: Any, option: str) -> tuple[Ints, list[Any]]:
        """Each row's class as a number from 0, and the classes' names in sorted order."""
        column = self._column(given, option)
        codes, names = self._categories(column)
        if len(names) > max(20, len(column) / 2):
            raise InputError(
                f"The column {column.name!r} has {len(names):,} different values in "
                f"{len(column):,} rows, and each would be an arm. Group them into classes."
            )
        return read_only(codes), names

    def features(self, given: Any) -> tuple[Floats2, list[str]]:
        """A matrix and its columns' names: by default, from all columns not used so far.

        Text becomes a column of 0s and 1s for each category.
        """
        if given is None:
            frame = (
                pd.DataFrame()
                if self.table is None
                else self.table.drop(columns=self.used, errors="ignore")
            )
        elif self.table is not None and _are_names(given):
            listed = [given] if isinstance(given, str) else given
            frame = self.table[[self._find(name, "features") for name in listed]]
            if leaked := [name for name in frame if name in self.used]:
                raise InputError(f"The column {leaked[0]!r} is an outcome. Drop it from features.")
        else:
            frame = _frame(given, "features").drop(columns=self.used, errors="ignore")
            self._count(len(frame), "features")
        blocks, names = [np.empty((self.rows or 0, 0))], []
        for name, column in frame.items():
            column = _complete(column)
            if _holds_numbers(column):
                blocks.append(_numbers(column)[:, None])
                names.append(str(name))
                continue
            codes, categories = self._categories(column)
            if len(categories) > min(MOST_CATEGORIES, max(20, len(column) / 2)):
                raise InputError(
                    f"The column {name!r} has {len(categories):,} different texts, such as "
                    f"{categories[0]!r}. Make it numbers or a few categories, or leave it out."
                )
            check_room(len(column) * (len(names) + len(categories)), repr(name), "Leave it out.")
            blocks.append(codes[:, None] == np.arange(len(categories)))
            names += [f"{name}={category}" for category in categories]
        return read_only(np.ascontiguousarray(np.hstack(blocks, dtype=np.float64))), names

    def _column(self, given: Any, option: str) -> "pd.Series[Any]":
        if given is None:
            raise InputError(f"Give {option}: their values, or the name of their column in data.")
        if np.isscalar(given):
            self.used.append(name := self._find(given, option))
            assert self.table is not None
            return _complete(self.table[name])
        frame = _frame(given, option)
        if frame.shape[1] != 1:
            raise InputError(f"{option} has {frame.shape[1]} columns. Give one value for each row.")
        self._count(len(frame), option)
        name = frame.columns[0] if isinstance(frame.columns[0], str) else option
        self.used.append(name)
        return _complete(frame.iloc[:, 0].rename(name))

    def _find(self, name: Any, option: str) -> Any:
        if self.table is None:
            raise InputError(f"{option}={name!r} names a column, so give the table as data.")
        if name in self.table:
            return name
        alike = [c for c in self.table if str(c).strip().casefold() == str(name).strip().casefold()]
        if len(alike) == 1:
            return alike[0]
        error = unknown("column", str(name), map(str, self.table))
        raise InputError(f"{error} {_CSV}") if self.from_file else error

    def _count(self, rows: int, option: str) -> None:
        if self.rows not in (None, rows):
            raise InputError(f"{option} has {rows:,} rows, but the rest has {self.rows:,}.")
        self.rows = rows

    def _categories(self, column: "pd.Series[Any]") -> tuple[Ints, list[Any]]:
        codes, found = pd.factorize(column, sort=True)
        names = found.tolist()
        spellings: dict[str, Any] = {}
        for name in names if self.from_file else ():
            plain = unicodedata.normalize("NFKC", str(name)).casefold().removesuffix(".")
            if (other := spellings.setdefault(plain, name)) != name:
                raise InputError(
                    f"The column {column.name!r} has both {other!r} and {name!r}. Spell them "
                    "alike, or pass a DataFrame if they differ."
                )
        return codes.astype(np.int64), names


def box_around(features: Floats2) -> gym.spaces.Box:
    low, high = features.min(axis=0), features.max(axis=0)
    return gym.spaces.Box(low, np.where(high > low, high, low + 1 + abs(low)), dtype=np.float64)


_CSV = "A CSV file needs commas, UTF-8 and its header first; read any other into a DataFrame."


def _read(path: Any) -> pd.DataFrame:
    try:
        if Path(path).suffix.lower() == ".parquet":
            return _frame(pd.read_parquet(Path(path)), str(path))
        # The header is read as a row once, or pandas would make an index of surplus fields.
        pd.read_csv(Path(path), header=None, nrows=2)
        table = pd.read_csv(
            Path(path),
            skipinitialspace=True,
            keep_default_na=False,
            na_values=_MISSING,
            low_memory=False,
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {str(error).strip()}. {_CSV}") from error
    # A column without a name is a saved index, which gives away labels that are sorted.
    table = table.loc[:, ~table.columns.str.startswith("Unnamed: ")].rename(columns=str.strip)
    return _frame(table.dropna(how="all"), str(path))


def _frame(given: Any, option: str) -> pd.DataFrame:
    try:
        if not isinstance(given, pd.DataFrame | pd.Series | Mapping) and np.ndim(given) > 2:
            given = np.reshape(given, (len(given), -1))
        frame = pd.DataFrame(given)
    except (TypeError, ValueError) as error:
        raise InputError(f"{option} must be an array or a DataFrame ({error}).") from None
    if frame.empty:
        raise InputError(f"{option} is empty. Give at least one row and one column.")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{option} has two columns called {twice!r}. Rename one.")
    return frame


def _are_names(given: Any) -> bool:
    return isinstance(given, str) or (
        isinstance(given, list | tuple | pd.Index) and all(np.isscalar(name) for name in given)
    )


def _complete(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """The column with its text trimmed, if no value is missing."""
    if pd.api.types.infer_dtype(column) == "string":
        column = column.str.strip().replace("", None)
    if (missing := column.isna()).any():
        raise InputError(
            f"The column {column.name!r} is missing {missing.sum():,} of its values, the first in "
            f"row {missing.idxmax()}. Fill them in, or drop those rows."
        )
    return column


def _holds_numbers(column: "pd.Series[Any]") -> bool:
    """Whether most values are numbers: the others are then faults, not categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    if pd.to_numeric(column, errors="coerce").notna().mean() >= 0.5:
        return True
    return bool(column.astype(str).str.fullmatch(_DRESSED_NUMBER).mean() >= 0.5)


def _numbers(column: "pd.Series[Any]") -> Floats:
    values = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, copy=True)
    if (bad := np.flatnonzero(~np.isfinite(values))).size:
        raise InputError(
            f"The column {column.name!r} has {str(column.iloc[bad[0]])!r} in row "
            f"{column.index[bad[0]]}, where a plain, finite number belongs. Correct or drop it."
        )
    return values
