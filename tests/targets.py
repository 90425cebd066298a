#!/usr/bin/env python3
"""Prints Cargo's flags for the test programs that could have a test whose name contains a FILTER.

usage: tests/targets.py FILTER...

It reads the sources, since to ask a program for its tests is to build it.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

TEST = re.compile(r"#\[(?:tokio::)?test\b")
NAME = re.compile(r"\b(?:fn|mod) (\w+)")


def could_match(root: Path, wanted: str) -> bool:
    """Whether a file of the program has each part of the filter among its names."""
    # A file directly in `tests/` is a whole program.
    is_alone = root.parent.name == "tests"
    for file in [root] if is_alone else root.parent.rglob("*.rs"):
        text = file.read_text(encoding="utf-8")
        modules = file.relative_to(root.parent).with_suffix("").parts
        names = " ".join([*modules, *NAME.findall(text)])
        parts = [part for part in wanted.split("::") if part]
        if "src" in root.parts[-2:]:
            if TEST.search(text) and all(part in names for part in parts):
                return True
        # Macros put tests in modules of their own, so only the first part is sure to be written.
        elif all(part in names for part in parts[:1]):
            return True
    return False


def main() -> None:
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    packages = json.loads(subprocess.check_output(command))["packages"]
    flags = set()
    for target in (target for package in packages for target in package["targets"]):
        root = Path(target["src_path"])
        if target["test"] and any(could_match(root, it) for it in sys.argv[1:]):
            kinds = {"test": f"--test={target['name']}", "bin": "--bins"}
            flags.add(kinds.get(target["kind"][0], "--lib"))
    for flag in sorted(flags):
        print(flag)


if __name__ == "__main__":
    main()
