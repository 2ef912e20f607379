"""What the benchmark scripts share: Markdown tables, and the rule for matching a reference."""

import math


def markdown(rows):
    """The lines of a table whose first row is its header, each as soon as its row is known."""
    for number, cells in enumerate(rows):
        yield f"| {' | '.join(cells)} |"
        if number == 0:
            yield "|---" * len(cells) + "|"


def show(rows):
    for line in markdown(rows):
        print(line, flush=True)
    print()


def agrees(mean, error, reference, reference_error):
    """Within three joint standard errors, or 10% if the reference has none."""
    if reference_error is None:
        return abs(mean - reference) <= 0.1 * reference
    return abs(mean - reference) <= 3 * math.hypot(error, reference_error)
