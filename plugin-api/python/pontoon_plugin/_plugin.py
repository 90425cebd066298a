"""A plugin, and the decorators that give it its operations."""

from __future__ import annotations

import asyncio
import concurrent.futures
import dataclasses
import inspect
import itertools
import json
import os
import re
import sys
import threading
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Callable, Literal, NamedTuple, NoReturn, TypeVar, overload

from ._pipe import Context, Peer, PluginError
from ._schema import Field, arguments_from_json, fields_of, from_json, object_schema, to_json
from .messages import Json

F = TypeVar("F", bound=Callable[..., Any])
Effect = Literal["read_only", "writes"]

_PROTOCOL = 1
_SOURCE_OPERATIONS = ("describe", "read", "graph", "neighbors", "refs")


class ToolOutput(Json):
    """A tool's whole output, for when it has `parts` or `is_error`."""


@dataclasses.dataclass
class _NoSettings:
    pass


class _Tool(NamedTuple):
    function: Callable[..., Any]
    arguments: dict[str, Field]
    context_names: list[str]
    listing: Json


class Plugin:
    """One adapter type, named as its file or folder by default. `settings` is a dataclass.

    An operation's function takes the message, and the `Context` too if it has a second parameter.
    One that is not `async` runs on a thread of its own. A source with no other operation may give
    its function as `search`.
    """

    def __init__(
        self,
        name: str = "",
        *,
        version: str = "0.1.0",
        description: str = "",
        settings: type = _NoSettings,
        search: Callable[..., Any] | None = None,
    ) -> None:
        file = os.environ.get("PONTOON_PLUGIN") or Path(sys.argv[0]).stem
        name = name or re.sub(r"[^a-z0-9_]+", "-", file.lower()).strip("-")
        self._about = {"name": name or "plugin", "description": description}
        self._version, self._settings = version, settings
        self._settings_schema = object_schema(fields_of(settings))
        self._operations: dict[str, Callable[..., Any]] = {}
        self._tools: dict[str, _Tool] = {}
        self._offer: dict[str, Json] = {}
        self._instances: dict[int, tuple[Any, Json, Json]] = {}
        self._peer = Peer(self._dispatch, lambda number: self._instances.pop(number, None))
        if search:
            self.search(search)

    def search(self, function: F) -> F:
        """Makes it a source. The function takes a `Query`, and gives its hits, best first."""
        return self.on("source/search")(function)

    def read(self, function: F) -> F:
        """The function takes a `Read`, and returns the `Page` or its text."""
        return self.on("source/read")(function)

    def runtime(self, **offer: Any) -> Callable[[F], F]:
        """Makes it a model. The function takes a `Completion`, and returns a reply or its text."""
        return self.on("runtime/complete", **offer)

    def agent(self, **offer: Any) -> Callable[[F], F]:
        """Makes it an agent. The function takes a `Task`, and returns an outcome or its answer.

        Without `capabilities`, it runs only when it is named.
        """
        return self.on("agent/run", **{"description": self._about["description"], **offer})

    def open(self, function: F) -> F:
        """The function takes each new instance's `Context`, and may return more of its offer."""
        self._operations["adapter/open"] = function
        return function

    def on(self, method: str, **offer: Any) -> Callable[[F], F]:
        """Serves any method of the protocol, such as `source/graph` or `tools/get_prompt`."""

        def register(function: F) -> F:
            kind, _, operation = method.partition("/")
            own = self._offer.setdefault(kind, {})
            own.update(offer)
            if kind == "source" and operation in _SOURCE_OPERATIONS:
                own.setdefault("operations", []).append(operation)
            self._operations[method] = function
            return function

        return register

    @overload
    def tool(self, function: F, /) -> F: ...
    @overload
    def tool(self, /, *, effect: Effect | None = None, **listing: Any) -> Callable[[F], F]: ...
    def tool(self, function: Any = None, /, *, effect: Effect | None = None, **listing: Any) -> Any:
        """Offers a function as a tool. Its docstring and annotations are what a model reads.

        Any caller may use one whose `effect` is `read_only`. A `Context` parameter gets the call's.
        """
        if effect not in (None, "read_only", "writes"):
            raise TypeError('`effect` must be "read_only" or "writes"')

        def register(function: F) -> F:
            arguments = fields_of(function)
            context_names = [name for name, it in arguments.items() if _is_context(name, it)]
            arguments = {name: it for name, it in arguments.items() if name not in context_names}
            tool = {
                "name": function.__name__,
                "description": inspect.getdoc(function) or "",
                "input_schema": object_schema(arguments),
                "effect": effect,
                **listing,
            }
            self._offer.setdefault("tools", {})
            self._tools[tool["name"]] = _Tool(function, arguments, context_names, tool)
            return function

        return register(function) if function else register

    def run(self) -> NoReturn:
        """Serves the host until that closes the pipe."""
        asyncio.run(self._peer.serve())

    async def _dispatch(self, cx: Context[Any], method: str, params: Json) -> Any:
        if method == "$/ping":
            return {}
        if method == "initialize":
            self._peer.frame_limit = params["frame_limit"]
            adapters = [{**self._about, "settings_schema": self._settings_schema}]
            manifest = {"version": self._version, "protocol": _PROTOCOL, "adapters": adapters}
            return {**self._about, **manifest}
        if method == "adapter/open":
            return await self._open(cx, params)
        is_for_tools = method in ("tools/list", "tools/call") and "tools" in self._offer
        if method not in self._operations and not is_for_tools:
            raise PluginError("unsupported", f"there is no method `{method}`")
        if params["instance"] not in self._instances:
            raise PluginError("unavailable", "the instance is not open")
        cx.settings, cx.setup, cx.state = self._instances[params["instance"]]
        return await self._serve(cx, method, params.get("input") or {})

    async def _open(self, cx: Context[Any], setup: Json) -> Json:
        settings = from_json(self._settings, setup["settings"], setup.get("base_dir", ""))
        cx.settings, cx.setup, cx.state = settings, setup, {}
        function = self._operations.get("adapter/open")
        more = (await _call(function, cx) if function else None) or {}
        self._instances[setup["instance"]] = (settings, setup, cx.state)
        return {kind: {**offer, **more.get(kind, {})} for kind, offer in self._offer.items()}

    async def _serve(self, cx: Context[Any], method: str, message: Json) -> Any:
        if method == "tools/call" and (tool := self._tools.get(message["name"])):
            arguments = arguments_from_json(tool.arguments, message.get("arguments") or {})
            arguments.update(dict.fromkeys(tool.context_names, cx))
            return _tool_output(await _call(tool.function, **arguments))
        if function := self._operations.get(method):
            count = len(inspect.signature(function).parameters)
            result = await _call(function, *(message, cx)[:count])
        elif method == "tools/call":
            raise PluginError("not_found", f"there is no tool `{message['name']}`")
        else:
            result = {}
        if method == "source/search":
            return await _found(result, message.get("limit") or None)
        if method == "source/read":
            return {"id": message["id"], **_as_message(result, "text")}
        if method == "tools/list":
            own = [tool.listing for tool in self._tools.values()]
            return {**result, "tools": [*own, *result.get("tools", [])]}
        if method == "runtime/complete":
            reply = _as_message(result, "text")
            if reply.get("text") and not cx._has_sent_text:
                await cx.emit(reply["text"])
            return reply
        return _as_message(result, "answer") if method == "agent/run" else to_json(result)


def _is_context(name: str, field: Field) -> bool:
    kind = typing.get_origin(field.kind) or field.kind
    return kind is Context or (name == "cx" and kind is Any)


async def _call(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    """Not on a pool's thread, since cancelled calls that still block would use those up."""
    if inspect.iscoroutinefunction(function):
        try:
            return await function(*arguments, **named)
        except SystemExit as error:
            raise RuntimeError(repr(error)) from error
    outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*arguments, **named))
            except (SystemExit, StopIteration) as error:
                # A future cannot carry these, and the call would never be answered.
                outcome.set_exception(RuntimeError(repr(error)))
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    result = await asyncio.wrap_future(outcome)
    return await result if inspect.isawaitable(result) else result


def _as_message(result: Any, key: str) -> Json:
    return {key: result} if isinstance(result, str) else dict(to_json(result))


async def _found(result: Any, limit: int | None) -> Json:
    found = dict(result) if isinstance(result, dict) else {"hits": result}
    hits: Any = found.get("hits") or []
    if inspect.isasyncgen(hits):
        hits = [hit async for hit in hits]
    elif isinstance(hits, Iterator):
        # A generator's work, which may block, is done as it is read.
        hits = await _call(list, itertools.islice(hits, limit))
    taken: set[str] = set()
    return {**found, "hits": [_hit(to_json(hit), taken) for hit in list(hits)[:limit]]}


def _hit(hit: Json, taken: set[str]) -> Json:
    if "text" in hit:
        hit.setdefault("passages", [{"text": hit.pop("text")}])
    title = hit.get("title") or "hit"
    # The host takes hits with one id for one page.
    numbered = (title if it == 1 else f"{title} ({it})" for it in itertools.count(1))
    name = str(hit["id"]) if "id" in hit else next(it for it in numbered if it not in taken)
    taken.add(name)
    return {**hit, "id": name}


def _tool_output(result: Any) -> Json:
    if isinstance(result, ToolOutput):
        return result
    result = to_json(result)
    if isinstance(result, str) or result is None:
        return {"text": result or ""}
    text = json.dumps(result, ensure_ascii=False)
    return {"text": text, "data": result if isinstance(result, dict) else None}
