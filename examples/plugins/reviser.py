#!/usr/bin/env python3
"""A Pontoon agent that drafts an answer, criticises the draft and revises it.

It has no model and no key of its own: each step calls back into the host, whose router picks a
runtime. It needs only the standard library.
"""

from __future__ import annotations

import asyncio
import itertools
import json
import sys
from typing import Any

Json = dict[str, Any]

MANIFEST: Json = {
    "protocol": 1,
    "name": "reviser",
    "version": "1.0.0",
    "description": "Drafts, criticises and revises",
    "adapters": [{"name": "reviser", "settings_schema": {"additionalProperties": False}}],
}
AGENT: Json = {
    "description": "Writes an answer, looks for its faults and mends them.",
    "capabilities": ["writing"],
}
CRITICISE = "List what is wrong, missing or unclear in that answer, worst first. Do not rewrite it."
REVISE = "Write the answer again with those faults mended. Give only the new answer."


class RpcError(Exception):
    """A JSON-RPC error. One from a callback is passed on whole, so its kind and hint survive."""

    def __init__(self, rpc: Json) -> None:
        self.rpc = rpc


def failure(kind: str, message: str) -> RpcError:
    return RpcError({"code": -32000, "message": message, "data": {"kind": kind}})


def send(**frame: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


serving: dict[int, asyncio.Task[None]] = {}  # By the host's ids.
asked: dict[int, asyncio.Queue[Json]] = {}  # By this plugin's ids.
ids = itertools.count(1)


class Run:
    """One `agent/run` request."""

    def __init__(self, request_id: int, params: Json) -> None:
        self.id, self.task, self.stream = request_id, params["input"], params["stream"]
        self.usage: Json = {}
        self.warnings: list[str] = []

    async def work(self) -> Json:
        messages: list[Json] = list(self.task.get("history", []))
        steps = {"Drafting": self.task["prompt"], "Criticising": CRITICISE, "Revising": REVISE}
        for done, (step, prompt) in enumerate(steps.items()):
            self.emit({"type": "progress", "message": step, "done": done, "total": len(steps)})
            messages.append({"role": "user", "text": prompt})
            reply = await self.complete(messages, stream=self.stream and step == "Revising")
            messages.append({"role": "assistant", "text": reply["text"]})
            for key in ("input_tokens", "output_tokens", "cost_usd"):
                if used := reply["usage"].get(key):
                    self.usage[key] = self.usage.get(key, 0) + used
            if reply["truncated"]:
                self.warnings.append(f"{step} was cut short by the model's length limit.")
        return {"answer": messages[-1]["text"], "usage": self.usage, "warnings": self.warnings}

    def emit(self, event: Json) -> None:
        # One answer is far less than the host will hold, so there is no need to wait for credit.
        if self.stream:
            send(method="$/event", params={"id": self.id, "event": event})

    async def complete(self, messages: list[Json], stream: bool) -> Json:
        """Asks a model. Cancelling the run cancels this too, since it names the run as `parent`."""
        own_id = next(ids)
        asked[own_id] = asyncio.Queue()
        request = {"messages": messages, "model": self.task.get("model")}
        params = {"parent": self.id, "stream": stream, "input": request}
        send(id=own_id, method="host/complete", params=params)
        try:
            while "method" in (frame := await asked[own_id].get()):
                self.emit(frame["params"]["event"])
                # The host stops after 64 events unless it hears that they were consumed.
                send(method="$/credit", params={"id": own_id, "events": 1})
        finally:
            del asked[own_id]
        if "error" in frame:
            raise RpcError(frame["error"])
        return dict(frame["result"])


async def call(request_id: int, method: str, params: Json) -> Json:
    if method == "initialize":
        return MANIFEST
    if method == "adapter/open":
        return {"agent": AGENT}
    if method == "agent/run":
        return await Run(request_id, params).work()
    raise failure("unsupported", f"there is no method `{method}`")


async def reply(request_id: int, method: str, params: Json) -> None:
    try:
        send(id=request_id, result=await call(request_id, method, params))
    except RpcError as error:
        send(id=request_id, error=error.rpc)
    except asyncio.CancelledError:
        send(id=request_id, error=failure("cancelled", "the run was cancelled").rpc)
    except Exception as error:  # A bug must fail the call, not leave the host waiting.
        send(id=request_id, error=failure("failed", repr(error)).rpc)
    finally:
        del serving[request_id]


async def main() -> None:
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        frame = json.loads(line)
        method, params = frame.get("method"), frame.get("params", {})
        if method and "id" in frame:
            serving[frame["id"]] = asyncio.create_task(reply(frame["id"], method, params))
            await asyncio.sleep(0)  # A task that is cancelled before it starts would not reply.
        elif method == "$/cancel" and params["id"] in serving:
            serving[params["id"]].cancel()
        elif method in (None, "$/event") and (queue := asked.get(frame.get("id") or params["id"])):
            queue.put_nowait(frame)


if __name__ == "__main__":
    asyncio.run(main())
