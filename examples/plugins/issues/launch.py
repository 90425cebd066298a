"""Runs a script with the packages of requirements.txt, installing them in its home at first."""

import hashlib
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

REQUIREMENTS = Path(__file__).resolve().with_name("requirements.txt")


def environment() -> Path:
    """Each Python and set of requirements gets its own, so a reload spoils none that is in use."""
    key = hashlib.sha256(REQUIREMENTS.read_bytes() + sys.version.encode()).hexdigest()
    ready = Path.home() / ".cache/pontoon-issues" / key[:12]
    if not ready.exists():
        ready.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=ready.parent) as scratch:
            fresh = Path(scratch, "venv")
            venv.create(fresh, symlinks=True, with_pip=True)
            install = [str(fresh / "bin/python"), "-m", "pip", "install", "-qr", str(REQUIREMENTS)]
            # Standard input and output belong to the protocol.
            if subprocess.call(install, stdin=subprocess.DEVNULL, stdout=sys.stderr):
                sys.exit("Error: pip could not install requirements.txt; check the network")
            try:
                fresh.rename(ready)
            except OSError:
                if not ready.exists():  # Otherwise another host got there first.
                    raise
    return ready


if __name__ == "__main__":
    python = str(environment() / "bin/python")
    os.execv(python, [python, *sys.argv[1:]])
