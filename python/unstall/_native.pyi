from datetime import datetime
from os import PathLike
from typing import Any, Literal, final

from typing_extensions import disjoint_base

__all__ = [
    "VERSION",
    "Attempt",
    "Decision",
    "Handle",
    "Plan",
    "Queue",
    "default_location",
    "diagnose",
    "diagnosis_text",
    "main",
]

VERSION: str

@disjoint_base
class Decision:
    """Which of a candidate's records to hand over now."""

    @property
    def action(self) -> Literal["hold", "protect", "shrink", "isolate", "normal"]: ...
    @property
    def limit(self) -> int:
        """How many records are selected."""
    @property
    def normal_limit(self) -> int:
        """How many records the candidate has."""
    @property
    def candidate_id(self) -> str: ...
    @property
    def batch_id(self) -> str: ...
    @property
    def selected(self) -> list[str]:
        """The records to hand over, in the caller's order."""
    @property
    def deferred(self) -> list[str]:
        """The rest of the candidate."""
    @property
    def ready(self) -> list[str]:
        """The records that wait for their receipt."""
    @property
    def stuck(self) -> list[str]:
        """The records that are set aside. One that is selected for its last try is not among them."""
    @property
    def effective_no_progress_seconds(self) -> float: ...
    @property
    def provider_wait_seconds(self) -> float: ...
    @property
    def last_failure(self) -> Any:
        """The latest `Diagnosis` of the selected records, or whatever was logged in its place, or None."""
    @property
    def policy(self) -> str: ...
    @property
    def reason(self) -> str: ...
    def to_dict(self) -> dict[str, Any]:
        """Returns what the command line prints with `--json`."""

@final
class Plan(Decision):
    """A decision, and what to do next."""

    @property
    def pending(self) -> int:
        """How many records are unfinished, stuck and held ones included."""
    @property
    def next(self) -> Literal["work", "wait", "needsPerson", "finished"]: ...
    @property
    def not_before(self) -> datetime | None:
        """With `wait`, when the provider may be tried again. None if other workers hold what is left."""

@final
class Queue:
    @staticmethod
    def read(path: str | PathLike[str]) -> Queue: ...
    @staticmethod
    def of_items(json: str) -> Queue: ...
    @staticmethod
    def of_records(records: object) -> Queue: ...

@final
class Attempt:
    def begin_wait(self) -> None: ...
    def end_wait(self) -> None: ...
    def stop(self, outcome: str, diagnosis: str | None, cost_usd: float | None) -> None: ...

@final
class Handle:
    def __new__(cls, location: str, folder: str, settings: str, limits: str) -> Handle: ...
    def reopened(self, location: str) -> Handle: ...
    def name(self) -> str: ...
    def append(self, lines: str) -> list[str]: ...
    def decide(self, candidate: object) -> Decision: ...
    def plan(self, queue: Queue, worker: str | int, at: str | None, settings: str) -> Plan: ...
    def resume(self, worker: str | int, at: str | None) -> Plan: ...
    def attempt(self, batch: object, worker: str | int) -> tuple[Attempt, list[str]]: ...
    def retry(self, stuck: object) -> None: ...
    def rebuild(self) -> None: ...
    def status(self) -> str: ...
    def report(self, last: int | None, steps: bool) -> tuple[str, str, str]: ...

def main(args: list[str]) -> int: ...
def default_location() -> str: ...
def diagnose(
    stdout: bytes, stderr: bytes, exit_code: int | None, budget: int | None, baseline: bytes | None
) -> tuple[str, str]: ...
def diagnosis_text(json: str) -> str: ...
