"""A Pontoon source that searches a GitHub repository's issues. Citations link to them."""

from __future__ import annotations

import json
import re
import sys
import threading
import time
from typing import Any
from urllib.parse import urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3  # type: ignore[import-not-found, unused-ignore]

Json = dict[str, Any]

API = "https://api.github.com"
SETTINGS_SCHEMA: Json = {
    "type": "object",
    "properties": {
        "repo": {"type": "string", "pattern": r"^[\w.-]+/[\w.-]+$", "description": "owner/name"},
        "token": {"type": "string", "writeOnly": True, "description": "Sent only to `api`."},
        "api": {"type": "string", "default": API, "description": "The REST API's address."},
    },
    "required": ["repo"],
    "additionalProperties": False,
}
MANIFEST: Json = {
    "protocol": 1,
    "name": "issues",
    "version": "1.0.0",
    "description": "Searches a GitHub repository's issues",
    "adapters": [{"name": "issues", "settings_schema": SETTINGS_SCHEMA}],
}
COMMON_WORDS = re.compile(r"an?|and|are|do|does|for|how|i[nst]?|o[fnr]|the|to|wh(at|en|ere|o|y)")
MOST_WORDS = 6  # GitHub allows five operators in a search.


class PluginError(Exception):
    """A failure. Callers see its text, so that holds no address, token or upstream body."""

    def __init__(self, kind: str, message: str, **more: object) -> None:
        self.rpc: Json = {"code": -32000, "message": message, "data": {"kind": kind, **more}}


class Tracker:
    """One instance: a repository, and the connections to its server."""

    def __init__(self, settings: Json, reply_limit: int) -> None:
        self.repo, self.reply_limit = settings["repo"], reply_limit
        self.api = settings.get("api", API).rstrip("/")
        self.headers = {"Accept": "application/vnd.github+json"}
        if token := settings.get("token", "").strip():
            self.headers["Authorization"] = f"Bearer {token}"
        address = urlsplit(self.api)
        proxy = None if proxy_bypass(address.netloc) else getproxies().get(address.scheme)
        self.http = urllib3.ProxyManager(proxy) if proxy else urllib3.PoolManager(maxsize=8)

    def search(self, query: Json, seconds: float) -> Json:
        # Only quoted words are sent, so a question cannot add a qualifier such as `repo:`.
        words = dict.fromkeys(re.findall(r"\w{1,32}", query["text"].lower()))
        quoted = [f'"{word}"' for word in words if not COMMON_WORDS.fullmatch(word)][:MOST_WORDS]
        if not quoted:
            return {"hits": []}
        limit = min(query.get("limit") or 10, 100)
        terms = f"repo:{self.repo} is:issue ({' OR '.join(quoted)})"
        fields = urlencode({"q": terms, "per_page": limit, "advanced_search": "true"})
        issues = self.get(f"/search/issues?{fields}", seconds)["items"][:limit]
        length = query.get("passage_chars") or None
        hits = [
            {
                "id": str(issue["number"]),
                "title": f"#{issue['number']} {issue['title']} ({issue['state']})",
                "url": issue["html_url"],
                "modified": issue.get("updated_at"),
                "score": 1 / rank,
                "passages": [{"text": (issue.get("body") or issue["title"])[:length]}],
            }
            for rank, issue in enumerate(issues, 1)
        ]
        return {"title": f"Issues of {self.repo}", "hits": hits}

    def get(self, path: str, seconds: float) -> Any:
        try:
            # Without retries no redirect is followed, and the router decides what to try next.
            with self.http.request(
                "GET",
                self.api + path,
                headers=self.headers,
                timeout=seconds,
                retries=False,
                preload_content=False,
            ) as response:
                body = response.read(self.reply_limit + 1)
        except urllib3.exceptions.HTTPError as error:
            message = f"the tracker cannot be reached ({type(error).__name__})"
            raise PluginError("unavailable", message, hint="check `api`") from error
        status, headers = response.status, response.headers
        message = f"the tracker answered HTTP {status}"
        if status == 429 or (status == 403 and headers.get("x-ratelimit-remaining") == "0"):
            reset = float(headers.get("x-ratelimit-reset", 0)) - time.time()
            wait = int(max(float(headers.get("retry-after", reset)), 1) * 1000)
            raise PluginError("rate_limited", message, status=status, retry_after_ms=wait)
        if status in (401, 403):
            raise PluginError("unauthorized", message, status=status, hint="check `token`")
        if status != 200:
            raise PluginError("unavailable", message, status=status, hint="check `repo` and `api`")
        if len(body) > self.reply_limit:
            raise PluginError("bad_reply", "the tracker's reply is over `limits.reply_bytes`")
        try:
            return json.loads(body)
        except ValueError as error:
            raise PluginError("bad_reply", "the reply is not JSON", hint="check `api`") from error


trackers: dict[int, Tracker] = {}
writing = threading.Lock()


def call(method: str, params: Json) -> Json:
    if method == "initialize":
        return MANIFEST
    if method == "adapter/open":
        trackers[params["instance"]] = Tracker(params["settings"], params["reply_limit"])
        return {"source": {}}
    if method == "source/search":
        return trackers[params["instance"]].search(params["input"], params["timeout_ms"] / 1000)
    raise PluginError("unsupported", f"there is no method `{method}`")


def reply(request: Json) -> None:
    frame: Json = {"jsonrpc": "2.0", "id": request["id"]}
    try:
        frame["result"] = call(request["method"], request["params"])
    except PluginError as error:
        frame["error"] = error.rpc
    except Exception as error:  # A bug must fail the call, not leave the host waiting.
        frame["error"] = PluginError("failed", f"the plugin raised {type(error).__name__}").rpc
    with writing:
        print(json.dumps(frame), flush=True)


def main() -> None:
    """Serves each request on a thread. A search is short, so a cancelled one just runs out."""
    for line in sys.stdin:
        frame = json.loads(line)
        if "id" in frame:
            threading.Thread(target=reply, args=[frame], daemon=True).start()
        elif frame["method"] == "adapter/close":
            trackers.pop(frame["params"]["instance"], None)
    writing.acquire()  # Python must not end while a thread is printing.


if __name__ == "__main__":
    main()
