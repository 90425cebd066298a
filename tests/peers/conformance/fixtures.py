"""A plugin with the tools, prompts and resources that the MCP conformance suite calls by name."""

import itertools
import json
import sys
import time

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
IMAGE = {"kind": "image", "mime_type": "image/png", "data": "iVBORw0KGgo="}
FILE = {"kind": "file", "uri": "test://file", "mime_type": "text/plain", "text": "Enclosed."}
TEXT = {"kind": "text", "text": "Plain."}
PARTS = {
    "test_image_content": [IMAGE],
    "test_audio_content": [{"kind": "audio", "mime_type": "audio/wav", "data": "UklGRg=="}],
    "test_embedded_resource": [FILE],
    "test_multiple_content_types": [TEXT, IMAGE, FILE],
}
STRING = {"type": "string"}
CHOICES = [{"const": it, "title": it} for it in ("value1", "value2")]
FORMS = {
    "test_elicitation": {"username": STRING, "email": STRING},
    "test_elicitation_sep1034_defaults": {
        "name": {**STRING, "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {**STRING, "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": True},
    },
    "test_elicitation_sep1330_enums": {
        "untitledSingle": {**STRING, "enum": ["option1", "option2"]},
        "titledSingle": {**STRING, "oneOf": CHOICES},
        "legacyEnum": {**STRING, "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": {**STRING, "enum": ["option1", "option2"]}},
        "titledMulti": {"type": "array", "items": {"anyOf": CHOICES}},
    },
}
PLAIN = "simple_text error_handling tool_with_progress tool_with_logging logging_tool sampling"
CHANGING = "streaming_elicitation trigger_tool_change trigger_prompt_change"
TOOLS = {
    **{f"test_{name}": {} for name in f"{PLAIN} {CHANGING}".split()},
    **{name: {} for name in (*PARTS, *FORMS)},
    "test_header": MIRRORED,
    "json_schema_2020_12_tool": SCHEMA,
}
PROMPTS = {
    "test_simple_prompt": lambda _: [TEXT],
    "test_prompt_with_arguments": lambda given: [{**TEXT, "text": " ".join(given.values())}],
    "test_prompt_with_embedded_resource": lambda given: [{**FILE, "uri": given["resourceUri"]}],
    "test_prompt_with_image": lambda _: [IMAGE, TEXT],
}
RESOURCES = {
    "test://static-text": {"mime_type": "text/plain", "text": "Hi."},
    "test://static-binary": {"parts": [{**IMAGE, "kind": "file"}]},
    "test://watched-resource": {"text": "Watched."},
    "test://template/123/data": {"mime_type": "application/json", "text": '{"id": "123"}'},
}
# The result of a call that is answered when its callback is.
LATER = object()
NUMBERS = itertools.count()


def send(**fields):
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


def call_back(request_id, callback, method, **params):
    """A question has its call's id, and any other callback one that no call has."""
    own_id = request_id if callback == "host/ask_client" else 2**40 + next(NUMBERS)
    message = {"method": method, "params": params}
    send(id=own_id, method=callback, params={"parent": request_id, "input": message})
    return LATER


def call(request_id, instance, name, arguments):
    if name in FORMS:
        schema = {"type": "object", "properties": FORMS[name]}
        form = {"message": arguments.get("message", "Fill this in."), "requestedSchema": schema}
        return call_back(request_id, "host/ask_client", "elicitation/create", **form)
    if name == "test_sampling":
        messages = [{"role": "user", "content": {"type": "text", "text": arguments["prompt"]}}]
        asked = {"messages": messages, "maxTokens": 100}
        return call_back(request_id, "host/ask_client", "sampling/createMessage", **asked)
    if name in ("test_tool_with_logging", "test_logging_tool"):
        for step in range(3):
            line = {"level": "info", "data": f"Step {step}"}
            call_back(request_id, "host/tell_client", "notifications/message", **line)
            time.sleep(0.05)
    if name in ("test_tool_with_progress", "test_streaming_elicitation"):
        for done in (0, 50, 100):
            event = {"type": "progress", "message": "Working", "done": done, "total": 100}
            send(method="$/event", params={"id": request_id, "event": event})
    if name.startswith("test_trigger"):
        TOOLS[f"added_{len(TOOLS)}"] = {}
        send(method="notice", params={"instance": instance, "notice": {"type": "tools_changed"}})
    is_error = name == "test_error_handling"
    return {"text": f"{name} ran.", "parts": PARTS.get(name, []), "is_error": is_error}


def toolset():
    tools = [
        {"name": name, "description": name, "input_schema": schema, "read_only": True}
        for name, schema in TOOLS.items()
    ]
    return {
        "tools": tools,
        "prompts": [{"name": name, "description": name} for name in PROMPTS],
        "resources": True,
        "resource_templates": [{"uri": "test://template/{id}/data", "name": "data"}],
    }


def answer(request_id, method, params):
    given = params.get("input") or {}
    if method == "initialize":
        adapters = [{"name": "fixtures"}]
        return {"protocol": 1, "name": "fixtures", "version": "1", "adapters": adapters}
    if method == "adapter/open":
        return {"tools": {}}
    if method == "tools/list":
        return toolset()
    if method == "tools/call":
        return call(request_id, params["instance"], given["name"], given["arguments"])
    if method == "tools/get_prompt":
        parts = PROMPTS[given["name"]](given["arguments"])
        return {"messages": [{"role": "user", "content": part} for part in parts]}
    if method == "tools/suggest":
        return {"values": ["paris", "park"]}
    if method == "tools/resources":
        return {"resources": [{"uri": uri, "name": uri} for uri in RESOURCES]}
    if method == "tools/read_resource":
        return RESOURCES.get(given["uri"])
    return {}


for line in sys.stdin:
    message = json.loads(line)
    if "id" not in message or message["id"] >= 2**40:
        continue
    if "method" not in message:
        send(id=message["id"], result={"text": line, "is_error": "error" in message})
        continue
    result = answer(message["id"], message["method"], message.get("params") or {})
    if result is None:
        error = {"code": -32000, "message": "no such resource", "data": {"kind": "not_found"}}
        send(id=message["id"], error=error)
    elif result is not LATER:
        send(id=message["id"], result=result)
