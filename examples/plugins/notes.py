#!/usr/bin/env python3
"""A Pontoon source that searches the paragraphs of a text file, by default ~/notes.txt.

It needs only the standard library. The host sends JSON-RPC frames, one to a line, on standard
input and reads the replies from standard output, so anything else must go to standard error.
"""

from __future__ import annotations

import asyncio
import codecs
import json
import re
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PROTOCOL = 1
DEFAULT_FILE = "~/notes.txt"
SETTINGS_SCHEMA: Json = {
    "type": "object",
    "properties": {
        "file": {"type": "string", "default": DEFAULT_FILE, "description": "The text to search."}
    },
    "additionalProperties": False,
}
MANIFEST: Json = {
    "protocol": PROTOCOL,
    "name": "notes",
    "version": "1.0.0",
    "description": "Searches the paragraphs of a text file",
    "adapters": [{"name": "notes", "settings_schema": SETTINGS_SCHEMA}],
}
COMMON_WORDS = re.compile(r"an?|and|are|do|does|for|how|in|is|it|of|on|the|to|wh(at|en|ere|o|y)")


class PluginError(Exception):
    """A failure. Its kind tells the host's router whether another adapter may try."""

    def __init__(self, kind: str, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.rpc: Json = {"code": -32000, "message": message, "data": {"kind": kind, "hint": hint}}


def keywords(text: str) -> set[str]:
    return {word for word in re.findall(r"\w+", text.lower()) if not COMMON_WORDS.fullmatch(word)}


def paragraphs(file: Path) -> Iterator[Json]:
    """Yields each paragraph as a passage."""
    try:
        data = file.read_bytes()
    except OSError as error:
        message = f"cannot read {file.name}: {error.strerror}"
        raise PluginError("unavailable", message, "create it, or set `file`") from error
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = re.split(r"\r?\n", data.decode("utf-16" if wide else "utf-8-sig", errors="replace"))
    for filled, group in groupby(enumerate(lines, 1), key=lambda line: bool(line[1].strip())):
        if filled:
            numbers, texts = zip(*group)
            yield {"text": "\n".join(texts), "start_line": numbers[0], "end_line": numbers[-1]}


def search(file: Path, query: Json) -> Json:
    """Ranks paragraphs by how many of the question's words they hold."""
    wanted = keywords(query["text"])
    hits: list[Json] = [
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
    hits.sort(key=lambda hit: hit["score"], reverse=True)
    return {"hits": hits[: query.get("limit") or None]}


class Plugin:
    """Serves each request in a task of its own, so that a slow one holds up no other."""

    def __init__(self) -> None:
        self.files: dict[int, Path] = {}
        self.calls: dict[int, asyncio.Task[None]] = {}

    async def serve(self) -> None:
        """Reads frames until the host closes the pipe."""
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            self.receive(json.loads(line))
        if self.calls:
            await asyncio.wait(self.calls.values(), timeout=0.5)

    def receive(self, frame: Json) -> None:
        method, params = frame["method"], frame.get("params", {})
        if "id" in frame:
            task = asyncio.create_task(self.reply(frame["id"], method, params))
            self.calls[frame["id"]] = task
            task.add_done_callback(lambda _: self.calls.pop(frame["id"]))
        elif method == "$/cancel" and params["id"] in self.calls:
            self.calls[params["id"]].cancel()
        elif method == "adapter/close":
            self.files.pop(params["instance"], None)

    async def reply(self, request_id: int, method: str, params: Json) -> None:
        frame: Json = {"jsonrpc": "2.0", "id": request_id}
        try:
            frame["result"] = await self.call(method, params)
        except PluginError as error:
            frame["error"] = error.rpc
        except asyncio.CancelledError:
            frame["error"] = PluginError("cancelled", "the call was cancelled").rpc
        except Exception as error:  # A bug must fail the call, not leave the host waiting.
            frame["error"] = PluginError("failed", repr(error)).rpc
        # Nothing is awaited here, so a frame is never torn by cancellation or by another frame.
        print(json.dumps(frame), flush=True)

    async def call(self, method: str, params: Json) -> Json:
        if method == "initialize":
            if PROTOCOL not in params["protocols"]:
                raise PluginError("unsupported", f"this plugin speaks only protocol {PROTOCOL}")
            return MANIFEST
        if method == "adapter/open":
            file = Path(params["settings"].get("file", DEFAULT_FILE)).expanduser()
            self.files[params["instance"]] = Path(params["base_dir"], file)
            return {"source": {}}
        if method == "source/search":
            return await asyncio.to_thread(search, self.files[params["instance"]], params["input"])
        raise PluginError("unsupported", f"there is no method `{method}`")


if __name__ == "__main__":
    asyncio.run(Plugin().serve())
