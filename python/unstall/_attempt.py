"""An attempt under way."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from unstall import _native
from unstall._diagnosis import Diagnosis, from_exception
from unstall._errors import Error
from unstall._wire import Name, Records, encode, given

if TYPE_CHECKING:
    from unstall._log import Log

Outcome = Literal[
    "done", "failed", "budgetExceeded", "idle", "providerError", "environmentError", "interrupted"
]


class Attempt:
    """One worker's try at a batch, from `Log.attempt`. Leaving `records` out means the whole batch."""

    def __init__(self, log: Log, native: _native.Attempt, records: list[str], worker: Name) -> None:
        self.records = records
        self.worker = str(worker)
        self._log = log
        self._native = native
        self._waits = 0
        self._waits_lock = threading.Lock()

    def append(self, event: Mapping[str, object]) -> None:
        """Logs any event as this worker's."""
        self._log.append({"worker": self.worker, **event})

    def progress(
        self, records: Records | None = None, *, done: bool = False, evidence: str | None = None
    ) -> None:
        """Logs that `records` moved forward. `done` finishes them; the same `evidence` again counts once."""
        self.append(given(type="progress", records=self._listed(records), done=done, evidence=evidence))

    def ready(self, records: Records | None = None) -> None:
        """Logs that the work of `records` is written, and waits for its build."""
        self.append({"type": "ready", "records": self._listed(records)})

    def receipt(self, records: Records | None = None, *, ok: bool) -> None:
        """Logs the build's verdict. `ok` finishes `records`."""
        self.append({"type": "receipt", "records": self._listed(records), "ok": ok})

    def phase(self, name: str) -> None:
        """Logs that the attempt enters a phase, for reports."""
        self.append({"type": "phase", "name": name})

    @contextmanager
    def provider_wait(self) -> Iterator[None]:
        """Counts the block's time as the provider's, and not as work. Blocks may nest or overlap."""
        with self._waits_lock:
            if not self._waits:
                self._native.begin_wait()
            self._waits += 1
        try:
            yield
        finally:
            with self._waits_lock:
                self._waits -= 1
                if not self._waits:
                    self._native.end_wait()

    def stop(
        self, outcome: Outcome, diagnosis: Diagnosis | None = None, *, cost_usd: float | None = None
    ) -> None:
        """Ends the attempt now, and blames the records that `diagnosis` names. Only the first stop counts."""
        self._native.stop(outcome, None if diagnosis is None else encode([diagnosis]), cost_usd)

    def _stop_for(self, error: BaseException) -> None:
        try:
            if isinstance(error, Exception):
                self.stop("failed", from_exception(error))
            else:
                self.stop("interrupted")
        except Error as trouble:
            # The block's own exception matters more, and the worker's next plan ends the attempt.
            warnings.warn(f"the attempt's stop was not logged: {trouble}", RuntimeWarning, stacklevel=1)

    def _listed(self, records: Records | None) -> object:
        if records is None:
            return self.records
        return [records] if isinstance(records, str | int) else records
