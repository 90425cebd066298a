"""A Pontoon source that searches a GitHub repository's issues. Citations link to them."""

import json
import re
import time
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3  # type: ignore[import-not-found, unused-ignore]
from pontoon_plugin import Context, Json, Plugin, PluginError, Query, Secret

COMMON_WORDS = re.compile(r"an?|and|are|do|does|for|how|i[nst]?|o[fnr]|the|to|wh(at|en|ere|o|y)")
MOST_WORDS = 6  # GitHub allows five operators in a search.


@dataclass
class Settings:
    repo: Annotated[str, "owner/name", {"pattern": r"^[\w.-]+/[\w.-]+$"}]
    token: Annotated[Secret, "Sent only to `api`."] = ""
    api: Annotated[str, "The REST API's address."] = "https://api.github.com"


class Tracker:
    """One instance: a repository, and the connections to its server."""

    def __init__(self, settings: Settings, reply_limit: int) -> None:
        self.repo, self.reply_limit = settings.repo, reply_limit
        self.api = settings.api.rstrip("/")
        self.headers = {"Accept": "application/vnd.github+json"}
        if token := settings.token.strip():
            self.headers["Authorization"] = f"Bearer {token}"
        address = urlsplit(self.api)
        proxy = None if proxy_bypass(address.netloc) else getproxies().get(address.scheme)
        self.http = urllib3.ProxyManager(proxy) if proxy else urllib3.PoolManager(maxsize=8)

    def search(self, query: Query, seconds: float) -> Json:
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


DESCRIPTION = "Searches a GitHub repository's issues"
plugin = Plugin("issues", version="1.0.0", description=DESCRIPTION, settings=Settings)


@plugin.open
def connect(cx: Context[Settings]) -> None:
    cx.state["tracker"] = Tracker(cx.settings, cx.setup["reply_limit"])


@plugin.search
def search(query: Query, cx: Context[Settings]) -> Json:
    tracker: Tracker = cx.state["tracker"]
    return tracker.search(query, cx.timeout or 30)


plugin.run()
