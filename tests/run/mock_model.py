"""A scripted model on loopback that speaks just enough of three providers' protocols."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100


@dataclass
class Reply:
    """What the model answers: words, a tool call, or both."""

    text: str = ""
    tool: str = ""
    arguments: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


@dataclass
class Refusal:
    """An HTTP error."""

    status: int
    error: dict
    headers: dict = field(default_factory=dict)


def usage_limit(seconds):
    """Returns a subscription's limit as both Codex and Claude Code know it."""
    reset = int(time.time()) + seconds
    limit = {
        "status": "rejected",
        "reset": reset,
        "representative-claim": "five_hour",
        "5h-status": "rejected",
        "5h-reset": reset,
        "5h-utilization": 1.0,
    }
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset, "message": "limit"}
    return Refusal(429, error, headers | {"retry-after": 7200})


class MockModel(ThreadingHTTPServer):
    """Answers each request with `script(body)`, and keeps the bodies in `requests`."""

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        path = self.path.partition("?")[0]
        protocol = next((events for end, events in PROTOCOLS.items() if path.endswith(end)), None)
        if not protocol:
            return self.reply(404, "application/json", {}, "{}")
        request = json.loads(body)
        # A request without tools is the client's own, as for a title.
        if request.get("tools"):
            self.server.requests.append(body)
            answer = self.server.script(body)
        else:
            answer = Reply("A title")
        if isinstance(answer, Refusal):
            text = json.dumps({"type": "error", "error": answer.error})
            return self.reply(answer.status, "application/json", answer.headers, text)
        events = protocol(f"{time.monotonic_ns():x}", request, answer)
        text = "".join(f"{event_line(event)}data: {json.dumps(event)}\n\n" for event in events)
        return self.reply(200, "text/event-stream", answer.headers, text)

    def reply(self, status, kind, headers, text):
        self.send_response(status)
        for name, value in (headers | {"content-type": kind, "content-length": len(text.encode())}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())


def event_line(event):
    return f"event: {event['type']}\n" if "type" in event else ""


def openai_events(key, _, reply):
    items = []
    if reply.text:
        content = [{"type": "output_text", "text": reply.text}]
        items.append({"type": "message", "role": "assistant", "content": content})
    call = {"call_id": f"call_{key}", "name": reply.tool}
    if reply.tool == "apply_patch":
        items.append(call | {"type": "custom_tool_call"} | reply.arguments)
    elif reply.tool:
        items.append(call | {"type": "function_call", "arguments": json.dumps(reply.arguments)})
    total = INPUT_TOKENS + OUTPUT_TOKENS
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": total}
    return [
        {"type": "response.created", "response": {"id": f"resp_{key}"}},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {"id": f"resp_{key}", "usage": usage}},
    ]


def anthropic_events(key, request, reply):
    blocks = []
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}))
    if reply.tool:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": reply.tool, "input": {}}
        blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}))
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": request["model"]}
    # The real provider, too, counts the output only once the message has ended.
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    events = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}]
    for index, (block, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    stop = {"stop_reason": "tool_use" if reply.tool else "end_turn"}
    ending = {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}
    return [*events, ending, {"type": "message_stop"}]


def google_events(_key, _request, reply):
    # Words come in pieces that end anywhere.
    parts = [{"text": reply.text[start : start + 16]} for start in range(0, len(reply.text), 16)]
    if reply.tool:
        parts.append({"functionCall": {"name": reply.tool, "args": reply.arguments}})
    events = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts or [{}]]
    events[-1]["candidates"][0]["finishReason"] = "STOP"
    events[-1]["usageMetadata"] = {
        "promptTokenCount": INPUT_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    return events


PROTOCOLS = {
    "/responses": openai_events,
    "/messages": anthropic_events,
    ":streamGenerateContent": google_events,
}
