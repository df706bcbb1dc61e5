"""`unstall diagnose` beside grep and tail, and its peak memory on hostile output."""

from __future__ import annotations

import gzip
import random
import statistics
import subprocess
from collections.abc import Iterable, Iterator
from itertools import chain, count, cycle, repeat
from pathlib import Path

from harness import ROOT, Bench, Row, peak_megabytes, run, side_by_side

MEGABYTE = 1_000_000
LARGE_BYTES = 200 * MEGABYTE
# Output up to 4 MiB is held whole, so this much is the worst case for the analysis itself.
WHOLE_BYTES = 4 * MEGABYTE
MEMORY_LIMIT_MEGABYTES = 100
GREP = "grep -aiE 'error|fail|exception|panic' -C2 \"$0\" | tail"
PEER = "grep -C2, then tail"
SAMPLES = ROOT / "crates/diagnose/tests/outputs"


def measure(bench: Bench) -> Iterator[Row]:
    path = bench.scratch / "output.log"
    yield beside_grep(bench, "a short pytest failure", SAMPLES / "pytest.stdout", rounds=100, limit=None)

    logs = sorted((bench.failures / "public").rglob("*.gz")) if bench.failures else []
    texts = [gzip.decompress(log.read_bytes()) for log in logs]
    if texts:
        path.write_bytes(sorted(texts, key=len)[len(texts) // 2])
        yield beside_grep(bench, "the CI log of median size", path, rounds=30, limit=None)
        yield typical_beside_grep(bench, texts, path)
        fill(path, cycle(texts), LARGE_BYTES)
        yield beside_grep(bench, "200 MB of CI logs", path, rounds=5, limit=1.0)

    for name, chunks, size in hostile_outputs():
        fill(path, chunks, size)
        peak = peak_megabytes([bench.unstall, "diagnose", path])
        yield Row(f"diagnose, peak memory: {name}", peak, "the limit", MEMORY_LIMIT_MEGABYTES, 1.0, "MB")
    path.unlink()


def beside_grep(bench: Bench, work: str, path: Path, rounds: int, limit: float | None) -> Row:
    ours, theirs = seconds(bench, path, rounds)
    return Row(f"diagnose {work}", ours, PEER, theirs, limit)


def typical_beside_grep(bench: Bench, texts: list[bytes], path: Path) -> Row:
    """Logs of one size differ tenfold in how much of them is read, so one of them says little."""
    times = []
    for text in texts:
        path.write_bytes(text)
        times.append(seconds(bench, path, rounds=3))
    ours, theirs = (statistics.median(side) for side in zip(*times, strict=True))
    return Row("diagnose each CI log, median time", ours, PEER, theirs, None)


def seconds(bench: Bench, path: Path, rounds: int) -> list[float]:
    def grep() -> None:
        # The C locale is grep's fastest.
        subprocess.run(["sh", "-c", f"LC_ALL=C {GREP}", path], stdout=subprocess.DEVNULL, check=True)

    return side_by_side(lambda: run([bench.unstall, "diagnose", path]), grep, rounds=rounds)


def hostile_outputs() -> Iterator[tuple[str, Iterable[bytes], int]]:
    noise = random.Random(0)
    letters = bytes(ord("g") + byte % 20 for byte in range(256))

    def distinct_errors() -> bytes:
        return b"".join(b"a.c:1: error: %s\n" % noise.randbytes(60).translate(letters) for _ in range(1000))

    svg = repeat(b'<path d=\\"M 1.5 2 L 3 4\\"/>' * 1000)
    yield "one 200 MB line of JSON", chain([b'{"svg": "<svg>'], svg), LARGE_BYTES
    yield "200 MB of random bytes", cycle([noise.randbytes(MEGABYTE)]), LARGE_BYTES
    yield "50 MB of distinct errors", (distinct_errors() for _ in count()), LARGE_BYTES // 4
    yield "JSON nested 100,000 deep", [b'{"a":' * 100_000, b'{"error": "deep"}', b"}" * 100_000], WHOLE_BYTES
    yield "4 MB of tiny JSON errors", chain([b"["], repeat(b'{"error":"x"},' * 1000)), WHOLE_BYTES
    yield "4 MB of one-letter lines", repeat(b"x\ny\n" * 1000), WHOLE_BYTES


def fill(path: Path, chunks: Iterable[bytes], size: int) -> None:
    """Writes chunks until they end or reach `size`."""
    with path.open("wb") as file:
        for chunk in chunks:
            file.write(chunk)
            if file.tell() >= size:
                return
