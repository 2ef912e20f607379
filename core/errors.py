"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable

MOST_NUMBERS = 100_000_000  # In any one table that a bandit or its policy builds: 800 MB.


class InputError(ValueError):
    """Something that the user supplied cannot be used. The message names the cause and remedy."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt `name`: it offers the nearest spelling, or else the choices."""
    by_lower_case = {choice.lower(): choice for choice in known}
    if nearest := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        remedy = f"Did you mean {by_lower_case[nearest[0]]!r}?"
    elif by_lower_case:
        remedy = f"Choose from: {', '.join(sorted(by_lower_case.values()))}."
    else:
        remedy = "There are none to choose from; leave it out."
    return InputError(f"Unknown {what} {name!r}. {remedy}")


def check_room(count: int, cause: str, remedy: str) -> None:
    """Refuse a table of `count` numbers before its memory is taken."""
    if count > MOST_NUMBERS:
        raise InputError(
            f"{cause} needs room for {count:,} numbers, and the limit is {MOST_NUMBERS:,}. {remedy}"
        )
