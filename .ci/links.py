#!/usr/bin/env python3
"""Checks the manual: links lead to a file and a heading, and the start page lists each page."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
START = ROOT / "docs/README.md"
FENCE = re.compile(r"^ *(`{3,}).*?^ *\1$", re.MULTILINE | re.DOTALL)


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    """As GitHub makes them. The second heading of a name gets `-1`."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = Counter(re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


def links(page: Path) -> Iterator[tuple[str, Path, str]]:
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for link in re.findall(r'(?:\]\(|src=")([^)"\s]+)', text):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def faults() -> Iterator[str]:
    manual = sorted(ROOT.glob("docs/**/*.md"))
    for page in [ROOT / "README.md", ROOT / "examples/README.md", *manual]:
        for link, target, anchor in links(page):
            if not target.exists():
                yield f"{page.relative_to(ROOT)}: there is no file for {link}"
            elif anchor and anchor not in anchors(target):
                yield f"{page.relative_to(ROOT)}: there is no heading for {link}"
    for page in set(manual) - {START, *(target for _, target, _ in links(START))}:
        yield f"docs/README.md does not list {page.relative_to(ROOT)}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
