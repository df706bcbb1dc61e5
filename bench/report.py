"""`unstall report` beside `jq` on transcripts."""

from __future__ import annotations

import gzip
import json
import os
import random
import re
import shutil
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from harness import ROOT, Bench, Row, peak_megabytes, run, side_by_side

GIGABYTE: int = 10**9
CONVERSATION_ID: re.Pattern[bytes] = re.compile(rb'(?:"sessionId"|"payload":\{.*?"id"):"([\w-]{36})"')


def line(**fields: object) -> str:
    return json.dumps(fields, separators=(",", ":")) + "\n"


def invented_transcripts() -> list[bytes]:
    """Returns a session of Claude's and one of Codex's. Their tool output is this repository's source."""
    chance = random.Random(1)
    source = "".join(path.read_text() for path in sorted(ROOT.glob("crates/*/src/*.rs")))
    session, clock = str(uuid.UUID(int=1)), datetime(2026, 1, 1)
    claude: list[str] = []
    codex: list[str] = []

    def text(typical: float) -> str:
        start = chance.randrange(len(source) // 2)
        return source[start : start + int(typical * chance.lognormvariate(0, 1))]

    def tick() -> str:
        nonlocal clock
        clock += timedelta(seconds=chance.uniform(0.1, 9))
        return clock.isoformat(timespec="milliseconds") + "Z"

    def by_claude(kind: str, block: dict[str, object], **more: object) -> None:
        usage = {"input_tokens": 9, "cache_read_input_tokens": 51234, "output_tokens": 321}
        message = {"id": f"msg_{len(claude)}", "role": kind, "content": [block], "usage": usage}
        ids = {"uuid": str(uuid.UUID(int=len(claude))), "sessionId": session, "cwd": "/home/dev/project"}
        claude.append(line(type=kind, timestamp=tick(), message=message, **ids, **more))

    def by_codex(kind: str, **payload: object) -> None:
        codex.append(line(timestamp=tick(), type=kind, payload=payload))

    by_codex("session_meta", id=session, base_instructions=text(12_000))
    for call in map(str, range(400)):
        if call.endswith("0"):
            by_claude("user", {"type": "text", "text": text(300)})
            by_codex("event_msg", type="task_started", turn_id=call)
        command = chance.choice(["sed -n '1,200p' src/lib.rs", "cargo test 2>&1 | tail", "git commit -a"])
        thought, output = text(400), text(1500)
        by_claude("assistant", {"type": "thinking", "thinking": thought})
        by_claude(
            "assistant", {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}
        )
        result: dict[str, object] = {"type": "tool_result", "tool_use_id": call, "content": output}
        by_claude("user", result, toolUseResult={"stdout": output})
        by_codex("response_item", type="reasoning", encrypted_content=thought)
        arguments = json.dumps({"cmd": command})
        by_codex(
            "response_item", type="function_call", name="exec_command", arguments=arguments, call_id=call
        )
        by_codex("response_item", type="function_call_output", call_id=call, output=output)
        used = {"input_tokens": 1000 + int(call), "cached_input_tokens": 900, "output_tokens": 50}
        by_codex("event_msg", type="token_count", info={"total_token_usage": used, "last_token_usage": used})
    return ["".join(lines).encode() for lines in (claude, codex)]


def write_copies(transcripts: list[bytes], folder: Path, size: int) -> list[Path]:
    """Writes `size` bytes of copies. Each is a conversation of its own, so none is skipped as a repeat."""
    folder.mkdir()
    paths: list[Path] = []
    while size > 0:
        transcript = transcripts[len(paths) % len(transcripts)]
        found = CONVERSATION_ID.search(transcript)
        assert found, "a transcript names its conversation"
        paths.append(folder / f"{len(paths)}.jsonl")
        size -= paths[-1].write_bytes(transcript.replace(found[1], found[1][:-12] + b"%012d" % len(paths)))
    # Otherwise writing them out would compete with what is measured.
    os.sync()
    return paths


def beside_jq(bench: Bench, what: str, transcripts: list[bytes], size: int) -> Iterator[Row]:
    folder = bench.scratch / "transcripts"
    paths = write_copies(transcripts, folder, size)
    report = [str(bench.unstall), "report", str(folder)]
    jobs = lambda: run(report), lambda: run(["jq", "-c", ".type", *paths])
    ours, jq = side_by_side(*jobs, rounds=1 if size > GIGABYTE / 10 else 9)
    is_full_size = size == GIGABYTE
    yield Row(f"`report` on {what}", ours, "`jq -c .type`", jq, 0.2 if is_full_size else None)
    if is_full_size:
        yield Row(f"Memory of `report` on {what}", peak_megabytes(report), "the limit", 200, 1, "MB")
    shutil.rmtree(folder)


def measure(bench: Bench) -> Iterator[Row]:
    invented = invented_transcripts()
    yield from beside_jq(bench, "1 GB of transcripts", invented, GIGABYTE)
    yield from beside_jq(bench, "one transcript of 2 MB", invented, 1)
    if bench.agents:
        # Their text was cut, so they are nearly all structure: the hardest case.
        public = [gzip.decompress(path.read_bytes()) for path in sorted(bench.agents.glob("public/*.gz"))]
        yield from beside_jq(bench, "200 MB of real transcripts without their text", public, GIGABYTE // 5)
