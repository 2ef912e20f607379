"""Writing measured tables into the manual."""

import os
import platform
import re
import sys
from pathlib import Path


def machine():
    about = Path("/proc/cpuinfo")
    named = about.exists() and re.search(r"model name\s*: (.*)", about.read_text())
    return f"{named[1] if named else platform.processor()} with {os.cpu_count()} logical cores"


def write(page, blocks):
    """Put each block between the page's markers `<!-- name -->` and `<!-- /name -->`."""
    text = page.read_text(encoding="utf-8")
    for name, block in blocks.items():
        before, opening, rest = text.partition(f"<!-- {name} -->")
        _, closing, after = rest.partition(f"<!-- /{name} -->")
        if not closing:
            sys.exit(f"{page} has no markers for {name}, so it was left as it is.")
        text = f"{before}{opening}\n\n{block}\n\n{closing}{after}"
    page.write_text(text, encoding="utf-8")
