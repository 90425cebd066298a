"""This end of the pipe: JSON-RPC, one frame a line, on standard input and output."""

from __future__ import annotations

import asyncio
import itertools
import json
import os
import sys
import threading
import traceback
from collections.abc import Coroutine
from typing import Any, Callable, Generic, NoReturn, TypeVar

from .messages import Json

S = TypeVar("S")
Dispatch = Callable[["Context[Any]", str, Json], Coroutine[Any, Any, Any]]

#: How many events a sender may be ahead of their reader.
_WINDOW = 64


class PluginError(Exception):
    """A failure that the caller may see. The router decides what to do by its kind.

    The kinds are invalid_request, not_found, unsupported, denied, unauthorized, rate_limited,
    unavailable, timed_out, cancelled, bad_reply and failed. The details are `hint`, `status`,
    `retry_after_ms` and `not_started`.
    """

    def __init__(self, kind: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.kind = kind
        code = -32601 if kind == "unsupported" else -32000
        self.wire = {"code": code, "message": message, "data": {"kind": kind, **details}}


class Context(Generic[S]):
    """One call. When it is cancelled or out of time, its `await` raises CancelledError."""

    #: The instance's settings, as the dataclass that the plugin was given.
    settings: S
    #: What the instance was opened with: `name`, `data_dir`, `cache_dir`, `reply_limit` and more.
    setup: Json
    #: Whatever the instance keeps between calls.
    state: Json

    def __init__(self, peer: Peer, request: Json) -> None:
        params = request.get("params") or {}
        #: Who calls, and with what rights.
        self.call: Json = params.get("context") or {}
        self.streaming = bool(params.get("stream"))
        #: Set when the result is no longer wanted, for a function that is not `async`.
        self.cancelled = threading.Event()
        self._peer, self._id = peer, request["id"]
        self._credit = asyncio.Semaphore(_WINDOW)
        self._has_sent_text = False
        self._stopped = PluginError("cancelled", "the call was cancelled")
        self._task = asyncio.create_task(peer.dispatch(self, request["method"], params))
        self._task.add_done_callback(self._answer)
        self._timer: asyncio.TimerHandle | None = None
        #: The seconds that the call was given, if it has a limit.
        self.timeout: float | None = None
        if params.get("timeout_ms") is not None:
            self.timeout = params["timeout_ms"] / 1000
            self._timer = peer.loop.call_later(params["timeout_ms"] / 1000, self._expire)

    async def emit(self, event: str | Json) -> None:
        """Streams text, or a `progress` or `tool` event. It waits while the listener is behind."""
        if self.streaming:
            await self._credit.acquire()
        if self.streaming and not self.cancelled.is_set():
            event = {"type": "text", "text": event} if isinstance(event, str) else event
            self._has_sent_text |= event.get("type") == "text"
            self._peer.notify("$/event", id=self._id, event=event)

    async def host(self, operation: str, message: Json | None = None, stream: bool = False) -> Any:
        """Calls the host's `complete`, `runtime_info`, `list_tools`, `call_tool` or `search`.

        With `stream`, its events go on to this call's listener.
        """
        peer, number = self._peer, next(self._peer.numbers)
        params = {"parent": self._id, "stream": stream and self.streaming, "input": message or {}}
        peer.send({"id": number, "method": f"host/{operation}", "params": params})
        frames = peer.asked[number] = asyncio.Queue()
        try:
            while "method" in (frame := await frames.get()):
                await self.emit(frame["params"]["event"])
                peer.notify("$/credit", id=number, events=1)
        except asyncio.CancelledError:
            peer.notify("$/cancel", id=number)
            raise
        finally:
            del peer.asked[number]
        if error := frame.get("error"):
            details = {"kind": "failed", **(error.get("data") or {}), "message": error["message"]}
            raise PluginError(**details)
        return frame.get("result")

    def notice(self, notice: Json) -> None:
        """Tells the host something of the instance, at any time: `{"type": "tools_changed"}`."""
        self._peer.notify("notice", instance=self.setup["instance"], notice=notice)

    def _expire(self) -> None:
        self._stopped = PluginError("timed_out", "the deadline passed")
        self._task.cancel()

    def _answer(self, task: asyncio.Task[Any]) -> None:
        del self._peer.serving[self._id]
        self.cancelled.set()
        if self._timer:
            self._timer.cancel()
        try:
            self._peer.send({"id": self._id, "result": task.result()})
            return
        except asyncio.CancelledError:
            failure = self._stopped
        except PluginError as error:
            failure = error
        except Exception as error:
            # Its text may hold a secret, so only the operator's log gets that.
            for line in traceback.format_exc(limit=-4).splitlines():
                self._peer.notify("log", level="error", message=line[:10_000])
            message = f"the plugin raised {type(error).__name__}"
            failure = PluginError("failed", message, hint="the operator's log has the details")
        self._peer.send({"id": self._id, "error": failure.wire})


class Peer:
    loop: asyncio.AbstractEventLoop

    def __init__(self, dispatch: Dispatch, close: Callable[[int], object]) -> None:
        self.dispatch, self._close = dispatch, close
        self.serving: dict[int, Context[Any]] = {}
        self.asked: dict[int, asyncio.Queue[Json]] = {}
        self.numbers = itertools.count(1)
        self.frame_limit = 16 << 20
        # The standard streams belong to the protocol. What the plugin or a child of it prints
        # goes to the host's debug log, and what they read is empty.
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self._writing = threading.Lock()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

    def send(self, frame: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", **frame}, ensure_ascii=False, allow_nan=False)
        data = line.encode(errors="replace")
        if len(data) > self.frame_limit:
            limit = f"{self.frame_limit} (`limits.frame_bytes`)"
            message = f"a frame of {len(data)} bytes is over the limit of {limit}"
            raise PluginError("bad_reply", message)
        with self._writing:
            self._output.write(data + b"\n")
            self._output.flush()

    def notify(self, method: str, **params: Any) -> None:
        self.send({"method": method, "params": params})

    async def serve(self) -> NoReturn:
        self.loop = asyncio.get_running_loop()
        threading.Thread(target=self._read, daemon=True).start()
        while True:
            await asyncio.Event().wait()

    def _read(self) -> None:
        for line in self._input:
            self.loop.call_soon_threadsafe(self._receive, line)
        # The host has gone, so no call is worth waiting for, even one that blocks.
        os._exit(0)

    def _receive(self, line: bytes) -> None:
        frame = json.loads(line)
        method, params = frame.get("method"), frame.get("params") or {}
        if method and "id" in frame:
            self.serving[frame["id"]] = Context(self, frame)
        elif method in (None, "$/event"):
            if frames := self.asked.get((params if method else frame)["id"]):
                frames.put_nowait(frame)
        elif method == "$/credit" and (cx := self.serving.get(params["id"])):
            for _ in range(params["events"]):
                cx._credit.release()
        elif method == "$/cancel" and (cx := self.serving.get(params["id"])):
            cx._task.cancel()
        elif method == "adapter/close":
            self._close(params["instance"])
