"""Reading and ticking a queue of 100,000 records in each format, beside one a tenth its size."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Bench, Row, peak_megabytes

RECORDS: int = 100_000


def lines(template: str, count: int) -> str:
    return "".join(template.format(n=n) for n in range(count))


def stories(count: int) -> str:
    items = [
        {"id": f"US-{n}", "title": f"Port {n}", "priority": n % 5, "passes": False} for n in range(count)
    ]
    return json.dumps({"userStories": items}, indent=2)


def task_master(count: int) -> str:
    steps = [{"id": n, "title": f"Step {n}", "status": "pending"} for n in range(1, 5)]
    tasks = [
        {"id": n, "title": f"Port {n}", "status": "pending", "dependencies": [n - 1][:n], "subtasks": steps}
        for n in range(count // len(steps))
    ]
    return json.dumps({"master": {"tasks": tasks}}, indent=2)


FILES: dict[str, Callable[[int], str]] = {
    "lines.txt": lambda count: lines("src/module_{n}.rs\n", count),
    "checklist.md": lambda count: lines("- [ ] Port module {n}\n  Keep its tests.\n", count),
    "plan.md": lambda count: lines("### Task {n}: Port it\n- [ ] Write a test\n- [ ] Pass it\n\n", count),
    "huge-heading.md": lambda count: f"# {'long ' * count}\n" + lines("- [ ] Port {n}\n", count),
    "prd.json": stories,
    "tasks.json": task_master,
    "issues.jsonl": lambda count: lines('{{"id":"s-{n}","title":"Port {n}","status":"open"}}\n', count),
    "tasks.yaml": lambda count: (
        "tasks:\n" + lines("  - title: Port {n}\n    description: All of it\n", count)
    ),
}


def time_queue(bench: Bench, path: Path, text: str) -> dict[str, float]:
    path.write_text(text)
    times: dict[str, float] = json.loads(
        subprocess.check_output([bench.unstall.parent / "examples" / "time_queue", path])
    )
    return times


def measure(bench: Bench) -> Iterator[Row]:
    folder = bench.empty_folder("queues")
    for name, write in FILES.items():
        small, large = folder / f"small-{name}", folder / name
        tenth, whole = (
            time_queue(bench, small, write(RECORDS // 10)),
            time_queue(bench, large, write(RECORDS)),
        )
        yield Row(f"Read {name}", whole["read"], "Ten times a tenth of it", 10 * tenth["read"], 2)
        if name != "lines.txt":
            yield Row(f"Tick a record of {name}", whole["tick"], "Reading it", whole["read"], 1)
            yield Row(f"Notice a tick in {name}", whole["notice"], "Reading it", whole["read"], 0.5)
            yield Row(f"Clone and check {name}", whole["keep"], "Reading it", whole["read"], 0.1)
        peaks = [peak_megabytes([bench.unstall, "tasks", path]) for path in (large, small)]
        yield Row(f"Memory for {name}", peaks[0], "Ten times a tenth of it", 10 * peaks[1], 1, "MB")
