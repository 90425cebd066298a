"""A plugin with the tools and the resource that the MCP conformance suite calls by name."""

import json
import sys

SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
    "properties": {"address": {"$ref": "#/$defs/address"}},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"required": ["contactMethod"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}
MIRRORED = {"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
TOOLS = {
    "test_simple_text": {},
    "test_error_handling": {},
    "test_tool_with_progress": {},
    "test_logging_tool": {},
    "test_streaming_elicitation": {},
    "test_trigger_tool_change": {},
    "test_header": MIRRORED,
    "json_schema_2020_12_tool": SCHEMA,
}
RESOURCE = {"uri": "test://static-text", "name": "text", "mime_type": "text/plain", "text": "Hi."}


def send(**fields):
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


def call(request_id, instance, name):
    if name in ("test_tool_with_progress", "test_streaming_elicitation"):
        for done in (0, 50, 100):
            event = {"type": "progress", "message": "Working", "done": done, "total": 100}
            send(method="$/event", params={"id": request_id, "event": event})
    if name == "test_trigger_tool_change":
        TOOLS[f"added_{len(TOOLS)}"] = {}
        send(method="notice", params={"instance": instance, "notice": {"type": "tools_changed"}})
    return {"text": f"{name} ran.", "is_error": name == "test_error_handling"}


def answer(request_id, method, params):
    if method == "initialize":
        adapters = [{"name": "fixtures"}]
        return {"protocol": 1, "name": "fixtures", "version": "1", "adapters": adapters}
    if method == "adapter/open":
        return {"tools": {}}
    if method == "tools/list":
        tools = [
            {"name": name, "description": name, "input_schema": schema, "read_only": True}
            for name, schema in TOOLS.items()
        ]
        return {"tools": tools, "resources": True}
    if method == "tools/call":
        return call(request_id, params["instance"], params["input"]["name"])
    if method == "tools/resources":
        return {"resources": [RESOURCE]}
    if method == "tools/read_resource":
        return RESOURCE if params["input"]["uri"] == RESOURCE["uri"] else None
    return {}


for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message:
        continue
    result = answer(message["id"], message["method"], message.get("params") or {})
    if result is None:
        error = {"code": -32000, "message": "no such resource", "data": {"kind": "not_found"}}
        send(id=message["id"], error=error)
    else:
        send(id=message["id"], result=result)
