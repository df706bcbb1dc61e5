"""A model on loopback that speaks just enough of two providers' protocols to do a queue's tasks.

It refuses its second request with a usage limit, which comes in the middle of the first conversation.
"""

import json
import re
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LIMIT_SECONDS = 8
COMMAND = 'for t in {}; do touch $t.txt; sed -i "s/. . $t$/[x] $t/" TODO.md; done; echo rate limit exceeded'


class MockModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = []
        self.given_out = set()

    def next_command(self, body):
        """Returns a shell command for the prompt's tasks, or None if they have had one."""
        tasks = sorted(set(re.findall(r"- \[ \] (task\d+)", body)) - self.given_out)
        if len(self.requests) == 1:
            # The limit then finds the first batch half done.
            tasks = tasks[:1]
        self.given_out.update(tasks)
        return COMMAND.format(" ".join(tasks)) if tasks else None


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        path = self.path.partition("?")[0]
        if path not in ("/v1/responses", "/v1/messages"):
            return self.reply(404, {}, "{}")
        self.server.requests.append(body)
        number = len(self.server.requests)
        if number == 2:
            return self.refuse()
        events = responses_events if path == "/v1/responses" else messages_events
        answer = events(number, self.server.next_command(body))
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in answer)
        return self.reply(200, {"content-type": "text/event-stream"}, text)

    def refuse(self):
        reset = int(time.time()) + LIMIT_SECONDS
        limit = {
            "status": "rejected",
            "reset": reset,
            "representative-claim": "five_hour",
            "5h-status": "rejected",
            "5h-reset": reset,
            "5h-utilization": 1.0,
        }
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
        headers |= {"content-type": "application/json", "retry-after": 7200}
        error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset, "message": "limit"}
        self.reply(429, headers, json.dumps({"type": "error", "error": error}))

    def reply(self, status, headers, text):
        self.send_response(status)
        for name, value in (headers | {"content-length": len(text.encode())}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())


def responses_events(number, command):
    if command:
        arguments = json.dumps({"cmd": command})
        item = {
            "type": "function_call",
            "call_id": f"c{number}",
            "name": "exec_command",
            "arguments": arguments,
        }
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    return [
        {"type": "response.created", "response": {"id": f"r{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"r{number}", "usage": usage}},
    ]


def messages_events(number, command):
    if command:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    usage = {"input_tokens": 1000, "output_tokens": 100}
    message = {"id": f"m{number}", "role": "assistant", "model": "claude-sonnet-4-5", "content": []}
    stop = {"stop_reason": "tool_use" if command else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"type": "message", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]
