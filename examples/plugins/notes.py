# pontoon-permissions: { read = ["~/notes.txt", "{settings.file}"] }
"""A Pontoon source that searches the paragraphs of a text file, by default ~/notes.txt."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Annotated

from pontoon_plugin import Context, Hit, Passage, Plugin, PluginError, Query

COMMON_WORDS = re.compile(r"an?|and|are|do|does|for|how|in|is|it|of|on|the|to|wh(at|en|ere|o|y)")


@dataclass
class Settings:
    file: Annotated[Path, "The text to search."] = Path("~/notes.txt")


DESCRIPTION = "Searches the paragraphs of a text file"
plugin = Plugin("notes", version="1.0.0", description=DESCRIPTION, settings=Settings)


def keywords(text: str) -> set[str]:
    return {word for word in re.findall(r"\w+", text.lower()) if not COMMON_WORDS.fullmatch(word)}


def paragraphs(file: Path) -> Iterator[Passage]:
    """Yields each paragraph as a passage."""
    try:
        data = file.read_bytes()
    except OSError as error:
        message = f"cannot read {file.name}: {error.strerror}"
        raise PluginError("unavailable", message, hint="create it, or set `file`") from error
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = re.split(r"\r?\n", data.decode("utf-16" if wide else "utf-8-sig", errors="replace"))
    for filled, group in groupby(enumerate(lines, 1), key=lambda line: bool(line[1].strip())):
        if filled:
            numbers, texts = zip(*group)
            yield {"text": "\n".join(texts), "start_line": numbers[0], "end_line": numbers[-1]}


@plugin.search
def search(query: Query, cx: Context[Settings]) -> list[Hit]:
    """Ranks paragraphs by how many of the question's words they hold."""
    wanted, file = keywords(query["text"]), cx.settings.file
    hits: list[Hit] = [
        {
            "id": f"line-{passage['start_line']}",
            "title": f"Note at line {passage['start_line']}",
            "path": file.name,
            "score": score,
            "passages": [passage],
        }
        for passage in paragraphs(file)
        if (score := len(wanted & keywords(passage["text"])))
    ]
    return sorted(hits, key=lambda hit: -hit["score"])


plugin.run()
