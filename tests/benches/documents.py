"""PDFs that two real programs print from SciFact's text, read beside pdftotext."""

import html
import json
import os
import re
import shutil
import statistics
import subprocess
import time
import unicodedata
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import Bench, Failure, output, short

PROGRAMS = {"chromium": "chromium", "soffice": "libreoffice-writer", "pdftotext": "poppler-utils"}
FILES, ABSTRACTS_IN_A_FILE = 200, 12
STYLES = [
    "font: 11pt serif",
    "font: 10pt sans-serif; text-align: justify",
    "font: 9pt serif; text-align: justify; columns: 2",
    "font: 12pt sans-serif; line-height: 1.6",
]


def web_page(abstracts: list[Path], style: str) -> str:
    sections = []
    for abstract in abstracts:
        _, head, body = abstract.read_text("utf-8").split("---\n", 2)
        title = head.removeprefix("title:").strip().strip('"')
        sections.append(f"<h2>{html.escape(title)}</h2><p>{html.escape(body)}</p>")
    return f'<!doctype html><meta charset="utf-8"><body style="{style}">{"".join(sections)}'


def print_pdfs(bench: Bench) -> Path:
    """A folder of PDFs, half of them from each program."""
    sources, folder, env = bench.scratch / "html", bench.scratch / "pdfs", bench.environment()
    sources.mkdir()
    folder.mkdir()
    abstracts = sorted((bench.unpacked("scifact") / "pages").iterdir())
    for number in range(FILES):
        own = abstracts[number * ABSTRACTS_IN_A_FILE :][:ABSTRACTS_IN_A_FILE]
        name = f"{'chromium' if number < FILES / 2 else 'writer'}-{number}.html"
        (sources / name).write_text(web_page(own, STYLES[number % len(STYLES)]), "utf-8")
    writer = ["soffice", "--headless", "--convert-to", "pdf:writer_web_pdf_Export"]
    output([*writer, "--outdir", folder, *sources.glob("writer-*")], env=env)
    chromium = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--no-pdf-header-footer"]
    chromium += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    for source in sources.glob("chromium-*"):
        output([*chromium, f"--print-to-pdf={folder / source.stem}.pdf", source.as_uri()], env=env)
    if len(list(folder.iterdir())) != FILES:
        raise Failure(f"not all of the {FILES} PDFs were printed")
    return folder


def words(text: str) -> Counter[str]:
    """pdftotext joins what a hyphen splits over two lines, so that is done to both texts."""
    joined = re.sub(r"-\n(?!\n)", "", unicodedata.normalize("NFKC", text))
    return Counter(joined.split())


def agreement(bench: Bench, folder: Path, producer: str, env: dict[str, str]) -> float:
    """Page by page, the words that both give, as a share of those of the one that gives more."""
    same = total = 0
    for file in folder.glob(f"{producer}-*"):
        read = [bench.args.pontoon, "wiki", "read", "--json", "--documents", "--wiki", folder]
        text = json.loads(output([*read, file.name], env=env))["text"]
        own = re.split(r"(?m)^# Page \d+$", text)[1:]
        theirs = output(["pdftotext", file, "-"]).split("\f")[:-1]
        for ours, other in zip(map(words, own), map(words, theirs), strict=True):
            same += (ours & other).total()
            total += max(ours.total(), other.total())
    return same / total


def documents(bench: Bench) -> None:
    """200 PDFs from Chromium and LibreOffice: their words and their reading, beside pdftotext."""
    for program, package in PROGRAMS.items():
        if not shutil.which(program):
            raise Failure(f"`documents` needs {program}; install it (Debian: {package})")
    folder = print_pdfs(bench)
    info = [bench.args.pontoon, "wiki", "info", "--json", "--documents", "--wiki", folder]

    def start(env: dict[str, str]) -> float:
        began = time.perf_counter()
        if json.loads(output(info, env=env))["documents"]["searched"] != FILES:
            raise Failure("not every PDF was read")
        return time.perf_counter() - began

    def pdftotext() -> float:
        """With as many files at once as Pontoon reads."""
        began = time.perf_counter()
        with ThreadPoolExecutor(min(max(len(os.sched_getaffinity(0)), 2), 4)) as pool:
            commands = (["pdftotext", file, "-"] for file in folder.iterdir())
            list(pool.map(subprocess.check_output, commands))
        return time.perf_counter() - began

    rounds = [(start(bench.environment()), pdftotext()) for _ in range(bench.args.rounds)]
    own, peer = map(statistics.median, zip(*rounds))
    cells = f"{short(own)} s", f"pdftotext: {short(peer)} s", f"{peer / own:.2f}"
    bench.row(f"{FILES} PDFs: read and indexed", *cells, "1", own <= peer)

    env = bench.environment()
    first = start(env)
    cache = Path(env["HOME"], ".cache")

    def texts() -> dict[Path, int]:
        """Each extraction writes one."""
        return {it: it.stat().st_mtime_ns for it in cache.glob("**/texts/*")}

    before, again = texts(), start(env)
    redone = len(texts().items() - before.items())
    cells = f"{redone}, in {short(again)} s", f"first start: {len(before)}", f"{first / again:.0f}"
    is_met = len(before) == FILES and not redone
    bench.row(f"{FILES} PDFs: extracted on a restart", *cells, "0", is_met)

    for producer, name in [("chromium", "Chromium"), ("writer", "LibreOffice")]:
        share = agreement(bench, folder, producer, env)
        figure = f"{name}'s PDFs: words as in pdftotext"
        bench.row(figure, f"{share:.4f}", "", "", "0.98", share >= 0.98)
