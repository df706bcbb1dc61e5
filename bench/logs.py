"""Seeded logs for the benchmarks: eight workers, random IDs, and about four events a record."""

from __future__ import annotations

import itertools
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path

Shape = Callable[[random.Random, Iterator[str]], Iterator[str]]
Story = Callable[[random.Random, int], Iterator[str]]
WORKERS: int = 8
START_SECONDS: int = 1_700_000_000


def listed(records: list[str]) -> str:
    return '"records":["' + '","'.join(records) + '"]'


def batches(rng: random.Random, names: Iterator[str]) -> Iterator[str]:
    """One worker's events, on batches of 2 to 12 that often fail or wait before they finish."""
    while True:
        batch = list(itertools.islice(names, rng.randint(2, 12)))
        while batch:
            yield f'"type":"replan",{listed(batch)}'
            yield f'"type":"handoff",{listed(batch)}'
            for phase in ("reading", "editing", "build")[: rng.randint(1, 3)]:
                yield f'"type":"phase","name":"{phase}"'
            if rng.random() < 0.3:
                yield f'"type":"providerWait","seconds":{rng.randint(1, 9000) / 1000}'
            finished = rng.choice([0, 0, 0, len(batch) // 2, len(batch), len(batch)])
            for record in batch[:finished]:
                yield f'"type":"progress",{listed([record])},"done":true'
            batch = batch[finished:]
            yield f'"type":"stop","outcome":"{"failed" if batch else "done"}"'


def singles(_rng: random.Random, names: Iterator[str]) -> Iterator[str]:
    """One worker's events, on one record at a time. It makes the most batches that a log can have."""
    for name in names:
        yield f'"type":"replan",{listed([name])}'
        yield f'"type":"handoff",{listed([name])}'
        yield f'"type":"progress",{listed([name])},"done":true'
        yield '"type":"stop","outcome":"done"'


def one_batch(_rng: random.Random, _names: Iterator[str]) -> Iterator[str]:
    """One worker's events, on the first twelve records, for ever."""
    batch = listed([record_name(number) for number in range(12)])
    while True:
        yield f'"type":"handoff",{batch}'
        yield '"type":"stop","outcome":"failed"'


def record_name(number: int) -> str:
    return f"Module{number % 97}_Command{number}"


def write_log(folder: Path, shape: Shape, events: int) -> Path:
    """Writes `events.jsonl` into a folder of its own under `folder`, unless it is there, and returns it."""
    path = folder / f"{shape.__name__}-{events}" / "events.jsonl"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    rng = random.Random(events)
    names = map(record_name, itertools.count())
    workers = [shape(rng, names) for _ in range(WORKERS)]
    with open(path.with_suffix(".part"), "w") as log:
        for number in range(events):
            worker = number % WORKERS
            second = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(START_SECONDS + number))
            bits = f"{rng.getrandbits(128):032x}"
            uuid = f"{bits[:8]}-{bits[8:12]}-4{bits[13:16]}-a{bits[17:20]}-{bits[20:]}"
            at = f"{second}.{rng.randrange(10**6):06}Z"
            log.write(f'{{{next(workers[worker])},"at":"{at}","worker":"w{worker}","id":"{uuid}"}}\n')
    return path.with_suffix(".part").rename(path)


def random_batches(records: int, largest: int, rng: random.Random, count: int) -> Iterator[str]:
    """Failed attempts at batches of two or more, all drawn from the same few records."""
    for number in range(count):
        batch = listed([record_name(it) for it in rng.sample(range(records), rng.randint(2, largest))])
        at = START_SECONDS + 100 * number
        yield f'"type":"replan",{batch},"at":{at}'
        yield f'"type":"handoff",{batch},"at":{at}'
        yield f'"type":"stop","outcome":"failed","at":{at + 60}'


def open_workers(rng: random.Random, count: int) -> Iterator[str]:
    """Workers that begin an attempt at some of the same six records, and never end it."""
    for number in range(count):
        batch = listed([record_name(it) for it in rng.sample(range(6), 3)])
        worker, at = f'"worker":"w{number}"', START_SECONDS + 100 * number
        yield f'"type":"replan",{batch},{worker},"at":{at}'
        yield f'"type":"handoff",{batch},{worker},"at":{at}'
        yield f'"type":"heartbeat",{worker},"at":{at + 60}'


def reversed_waits(_rng: random.Random, count: int) -> Iterator[str]:
    """One attempt whose waits are logged from the last to the first."""
    yield f'"type":"handoff",{listed([record_name(0)])},"at":{START_SECONDS}'
    for number in range(count, 0, -1):
        yield f'"type":"providerWait","seconds":1,"at":{START_SECONDS + 2 * number}'


def write_story(path: Path, story: Story, count: int) -> Path:
    """Writes a log whose events bring their own times and workers, and returns it."""
    path.write_text("".join(f"{{{event}}}\n" for event in story(random.Random(count), count)))
    return path
