"""The usual fields of the protocol's messages. They are plain dicts, and may hold more."""

from __future__ import annotations

from typing import Any, TypedDict

Json = dict[str, Any]


class Query(TypedDict):
    """A question for a source."""

    text: str
    limit: int
    passage_chars: int


class Passage(TypedDict, total=False):
    """A verbatim part of a page, which is what gets quoted and cited."""

    text: str
    heading: str
    start_line: int
    end_line: int
    start_page: int
    end_page: int
    place: str


class Hit(TypedDict, total=False):
    """A page that matches. `text` stands for one passage, and `id` is the title unless given."""

    id: str
    title: str
    text: str
    passages: list[Passage]
    path: str
    url: str
    score: float
    strength: float
    modified: str
    private: bool


class Read(TypedDict):
    """Asks for the page that a hit named."""

    id: str


class Page(TypedDict, total=False):
    """A whole page, as Markdown."""

    id: str
    title: str
    text: str
    path: str
    url: str


class Message(TypedDict):
    role: str
    text: str


class Completion(TypedDict):
    """A request to a model."""

    messages: list[Message]
    tools: list[Json]
    model: str
    temperature: float | None
    max_tokens: int | None


class Task(TypedDict):
    """Work for an agent."""

    prompt: str
    workspace: str
    access: str
    instructions: str
    history: list[Message]
    resume: str
    model: str
    options: Json
