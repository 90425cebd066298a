"""Runs a plugin as the host would, for its own tests. It is not confined here."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from .messages import Json


def call(
    script: str | Path,
    method: str,
    message: Json,
    *,
    settings: Json | None = None,
    host: Json | None = None,
) -> Json:
    """Returns one call's `result` or `error`, with its `events`.

    `host` holds the reply to each callback, as in `{"host/complete": {"result": {"text": "Hi"}}}`.
    """
    paths = [str(Path(__file__).resolve().parent.parent), os.environ.get("PYTHONPATH", "")]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))}
    command, pipe = [sys.executable, script], subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe) as plugin:

        def send(**frame: Any) -> None:
            assert plugin.stdin
            plugin.stdin.write(json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n")
            plugin.stdin.flush()

        def request(number: int, method: str, **params: Any) -> Json:
            send(id=number, method=method, params=params)
            events: list[Json] = []
            for frame in map(json.loads, plugin.stdout or ()):
                if "method" not in frame:
                    return {**frame, "events": events}
                if "id" in frame:
                    send(id=frame["id"], **(host or {})[frame["method"]])
                elif frame["method"] == "log":
                    print(frame["params"]["message"], file=sys.stderr)
                elif frame["method"] == "$/event":
                    events.append(frame["params"]["event"])
                    send(method="$/credit", params={"id": number, "events": 1})
            raise RuntimeError(f"the plugin ended during `{method}`")

        request(1, "initialize", protocols=[1], frame_limit=1 << 24)
        opened = request(2, "adapter/open", instance=1, settings=settings or {})
        if "error" in opened:
            return opened
        return request(3, method, instance=1, timeout_ms=60_000, stream=True, input=message)
