"""An open log."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from types import TracebackType
from typing import Literal

from unstall import _native
from unstall._attempt import Attempt
from unstall._native import Decision, Plan
from unstall._results import Report, Status
from unstall._wire import Name, Records, decode, encode, given

Path = str | os.PathLike[str]
Event = Mapping[str, object]
Batch = int | Literal["auto"]

_logs: weakref.WeakSet[Log] = weakref.WeakSet()


def open(
    location: Path | None = None,
    *,
    stall_seconds: float | None = None,
    stall_attempts: int | None = None,
    shrink_factor: float | None = None,
    batch: Batch | None = None,
    max_batch: int | None = None,
    backoff_seconds: float | None = None,
    max_cost_usd: float | None = None,
    max_tokens: int | None = None,
    max_attempts: int | None = None,
    max_duration_seconds: float | None = None,
    max_wait_seconds: float | None = None,
) -> Log:
    """Opens the log at a path or a `postgres://` URL. Its first write makes it.

    As for the command line, the default is `UNSTALL_LOG`, else the log in the nearest `.unstall` folder.
    Settings that are left out come from the nearest `unstall.toml`, but for the backoff and the caps.

    `backoff_seconds` is the first wait after a provider error. Once a worker reaches a cap on cost, tokens,
    attempts, duration or waits, its `plan` gives `needsPerson`.
    """
    settings = given(
        stall_seconds=stall_seconds,
        stall_attempts=stall_attempts,
        shrink_factor=shrink_factor,
        batch=batch,
        max_batch=max_batch,
    )
    limits = given(
        backoff_seconds=backoff_seconds,
        max_cost_usd=max_cost_usd,
        max_tokens=max_tokens,
        max_attempts=max_attempts,
        max_duration_seconds=max_duration_seconds,
        max_wait_seconds=max_wait_seconds,
    )
    location = _native.default_location() if location is None else os.fsdecode(location)
    return Log(location, os.getcwd(), encode([settings]), encode([limits]))


class Log:
    """A log, from `unstall.open`. Threads may share it, and other processes may inherit or unpickle it."""

    def __init__(self, location: str, folder: str, settings: str, limits: str = "{}") -> None:
        self._handle = _native.Handle(location, folder, settings, limits)
        # It may be opened again from another working directory.
        location = location if "://" in location else os.path.join(folder, location)
        self._origin = (location, folder, settings, limits)
        _logs.add(self)

    @property
    def name(self) -> str:
        """The log's path, or its URL without any password."""
        return self._handle.name()

    def append(self, events: Event | Iterable[Event]) -> list[str]:
        """Appends one event or several, or none if one is bad. Returns their IDs once they are on disk."""
        return self._handle.append(encode([events] if isinstance(events, Mapping | str) else events))

    def decide(self, records: Records) -> Decision:
        """Returns the decision for this candidate. It appends nothing."""
        return self._handle.decide(records)

    def plan(
        self,
        queue: Path | Iterable[Name | Mapping[str, object]],
        *,
        batch: Batch | None = None,
        worker: Name = "main",
        at: datetime | str | None = None,
    ) -> Plan:
        """Proposes the next candidate, decides it and appends the `replan`, all under one lock.

        `queue` is a queue file's path, or records, or dicts with an `id`.
        """
        return self._handle.plan(_queue(queue), worker, _time(at), encode([given(batch=batch)]))

    def resume(self, *, worker: Name = "main", at: datetime | str | None = None) -> Plan:
        """Plans what is unfinished of the worker's last candidate. Unless `next` is `work`, call `plan`."""
        return self._handle.resume(worker, _time(at))

    def attempt(self, records: Records, *, worker: Name = "main") -> AbstractContextManager[Attempt, None]:
        """Logs a `with` block as an attempt: its handoff, its heartbeats and its stop.

        An exception stops it as `failed`, with a diagnosis, and is raised again. `KeyboardInterrupt`,
        `SystemExit` and cancellation stop it as `interrupted`. Attempts at one time need a `worker` each.
        """
        return _Block(self, records, worker)

    def retry(self, records: Records) -> None:
        """Starts `records` afresh, whether they are stuck, finished or neither."""
        self._handle.retry(records)

    def status(self) -> Status:
        """Returns what is running, waiting, stalled, stuck or ready."""
        return Status(decode(self._handle.status()))

    def report(self, *, last: int | None = None, steps: bool = False) -> Report:
        """Returns where the time went: of all attempts or the `last` so many, and with `steps`, of each."""
        return Report(*self._handle.report(last, steps))

    def rebuild(self) -> None:
        """Recomputes the cache from the log."""
        self._handle.rebuild()

    def close(self) -> None:
        """Saves the cache and closes any connection. A later call opens the log again."""
        self._handle = self._handle.reopened(self._origin[0])

    def __enter__(self) -> Log:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Log], tuple[str, str, str, str]]:
        return Log, self._origin

    def __repr__(self) -> str:
        return f"<Log {self.name}>"


class _Block:
    """Not a generator, whose frames would stand in every diagnosed traceback."""

    def __init__(self, log: Log, records: Records, worker: Name) -> None:
        self._log, self._records, self._worker = log, records, worker

    def __enter__(self) -> Attempt:
        native, records = self._log._handle.attempt(self._records, self._worker)
        self._attempt = Attempt(self._log, native, records, self._worker)
        return self._attempt

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None:
            self._attempt.stop("done")
        else:
            self._attempt._stop_for(error)


def _queue(queue: Path | Iterable[Name | Mapping[str, object]]) -> _native.Queue:
    if isinstance(queue, str | os.PathLike):
        return _native.Queue.read(queue)
    items = list(queue)
    if any(issubclass(kind, Mapping) for kind in set(map(type, items))):
        return _native.Queue.of_items("[" + encode(items, ",\n") + "]")
    return _native.Queue.of_records(items)


def _time(at: datetime | str | None) -> str | None:
    return at.isoformat() if isinstance(at, datetime) else at


def _leave_parents_handles() -> None:
    # A thread that the child does not have may have held a handle's lock.
    for log in list(_logs):
        log.close()


os.register_at_fork(after_in_child=_leave_parents_handles)
