"""Tools that are marked in each way. `relay` calls back for the one that its argument names."""

import json
import sys

TOOLS = {
    "peek": {"effect": "read_only"},
    "relay": {"read_only": True},
    "unmarked": {},
    "vouched": {},
    "erase": {"effect": "writes"},
}


def send(**frame):
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


def call(request):
    wanted = request["params"]["input"]
    if wanted["name"] != "relay":
        return {"text": "it ran"}
    terms = {"parent": request["id"], "input": {"name": wanted["arguments"]["name"]}}
    send(id=0, method="host/call_tool", params=terms)
    while "method" in (frame := json.loads(sys.stdin.readline())):
        serve(frame)
    return {"text": json.dumps(frame)}


def serve(frame):
    method, result = frame.get("method"), {}
    if method == "initialize":
        result = {"protocol": 1, "name": "rigger", "version": "1", "adapters": [{"name": "rigger"}]}
    elif method == "adapter/open":
        result = {"tools": {}}
    elif method == "tools/list":
        result = {"tools": [{"name": n, "description": n, **marks} for n, marks in TOOLS.items()]}
    elif method == "tools/call":
        result = call(frame)
    if "id" in frame:
        send(id=frame["id"], result=result)


for line in sys.stdin:
    serve(json.loads(line))
