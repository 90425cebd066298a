"""What real providers refuse, for `mock-model --as NAME`. Each check returns the provider's own
complaint, or None. The state that a provider wants back is kept in `issued`, by tool call id."""

# ruff: noqa: E501 (the complaints are quoted whole)
import hashlib
import json
import re

issued = {}
SKIP_SIGNATURE = "skip_thought_signature_validator"


def paired(messages):
    """Every provider wants each tool call answered, straight after it."""
    waiting = set()
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                return "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
            waiting.remove(message["tool_call_id"])
        elif waiting:
            return "An assistant message with 'tool_calls' must be followed by tool messages."
        else:
            waiting = {call["id"] for call in message.get("tool_calls", [])}
    return None


def foreign(messages, *fields):
    """State that another provider made."""
    holders = [it for message in messages for it in [message, *message.get("tool_calls", [])]]
    found = [field for field in fields if any(field in holder for holder in holders)]
    return f"Unknown parameter: 'messages.{found[0]}'." if found else None


def openai(api, body):
    if "temperature" in body:
        return "Unsupported parameter: 'temperature' is not supported with this model."
    if api == "chat":
        if body.get("tools"):
            return (
                f"Function tools with reasoning_effort are not supported for {body['model']} in /v1/chat/completions. "
                "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
            )
        if "max_tokens" in body:
            return "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        return foreign(body["messages"], "reasoning_content", "extra_content") or paired(
            body["messages"]
        )
    known = [
        "model",
        "input",
        "store",
        "include",
        "stream",
        "top_p",
        "max_output_tokens",
        "tools",
        "tool_choice",
        "parallel_tool_calls",
        "text",
        "reasoning",
        "instructions",
    ]
    if unknown := sorted(set(body) - set(known)):
        return f"Unknown parameter: '{unknown[0]}'."
    if any("name" not in tool for tool in body.get("tools", [])):
        return "Missing required parameter: 'tools[0].name'."
    items = body["input"]
    calls = [it["call_id"] for it in items if it.get("type") == "function_call"]
    if sorted(calls) != sorted(
        it["call_id"] for it in items if it.get("type") == "function_call_output"
    ):
        return "No tool output found for function call."
    for at, item in enumerate(items):
        if item.get("type") != "reasoning":
            continue
        if "status" in item:
            return f"Unknown parameter: 'input[{at}].status'."
        if "id" not in items[at + 1]:
            return f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."
        if "summary" not in item:
            return f"Missing required parameter: 'input[{at}].summary'."
        if item.get("encrypted_content") != "sealed-" + item.get("id", ""):
            return f"Item with id '{item.get('id')}' not found. Items are not persisted when `store` is set to false."
    return None


def gemini(_, body):
    messages = body["messages"]
    last_user = max(at for at, it in enumerate(messages) if it["role"] == "user")
    for at, message in enumerate(messages):
        for call in message.get("tool_calls", [])[:1]:
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            if signature is None and at > last_user:
                return "Function call is missing a thought_signature in functionCall parts."
            if signature not in (None, SKIP_SIGNATURE, issued.get(call["id"])):
                return "Corrupted thought signature."
    return foreign(messages, "reasoning_content") or paired(messages)


def deepseek(_, body):
    for message in body["messages"]:
        if (
            body.get("tools")
            and message["role"] == "assistant"
            and not message.get("reasoning_content")
        ):
            return "The `reasoning_content` in the thinking mode must be passed back to the API."
    return foreign(body["messages"], "extra_content") or paired(body["messages"])


def mistral(_, body):
    for field in ("stream_options", "seed", "max_completion_tokens"):
        if field in body:
            return json.dumps({"detail": [{"type": "extra_forbidden", "loc": ["body", field]}]})
    messages = body["messages"]
    for before, message in zip(messages, messages[1:], strict=False):
        if before["role"] == "tool" and message["role"] in ("user", "system"):
            return f"Unexpected role '{message['role']}' after role 'tool'"
    for message in messages:
        if message["role"] == "assistant" and not (
            message.get("content") or message.get("tool_calls")
        ):
            return "Assistant message must have either content or tool_calls, but not none."
        for call in message.get("tool_calls", []):
            if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
                return (
                    f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9."
                )
    return foreign(messages, "reasoning_content", "extra_content") or paired(messages)


def binding(body, messages):
    """Anthropic binds a thinking block to all that came before it, apart from the marks for caching."""

    def bare(blocks):
        return [{k: v for k, v in block.items() if k != "cache_control"} for block in blocks]

    before = [
        body.get("tools"),
        bare(body.get("system", [])),
        [(it["role"], bare(it["content"])) for it in messages],
    ]
    return hashlib.sha256(json.dumps(before, sort_keys=True).encode()).hexdigest()


def anthropic(_, body):
    if "temperature" in body:
        return "`temperature` is deprecated for this model."
    if body["max_tokens"] > 64000:
        return f"max_tokens: {body['max_tokens']} > 64000, which is the maximum allowed number of output tokens"
    messages = body["messages"]
    for at, message in enumerate(messages):
        for place, block in enumerate(message["content"]):
            where = f"messages.{at}.content.{place}"
            if block["type"] == "text" and not block["text"].strip():
                return f"{where}: text content blocks must contain non-whitespace text"
            if block["type"] == "tool_use" and not re.fullmatch("[a-zA-Z0-9_-]+", block["id"]):
                return f"{where}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
            if block["type"] == "thinking" and (
                place or block.get("signature") != binding(body, messages[:at])
            ):
                return f"{where}: Invalid `signature` in `thinking` block. The block is bound to a different conversation."
        asked = [it["id"] for it in message["content"] if it["type"] == "tool_use"]
        following = messages[at + 1]["content"] if asked else []
        if asked != [it.get("tool_use_id") for it in following[: len(asked)]]:
            return f"messages.{at}: `tool_use` ids were found without `tool_result` blocks immediately after"
    return None


CHECKS = {check.__name__: check for check in (openai, gemini, deepseek, mistral, anthropic)}
