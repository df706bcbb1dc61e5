"""The status and the report."""

from __future__ import annotations

from typing import Any

from unstall._wire import Fields, decode


class Status(Fields):
    """What is running, waiting, stalled, stuck or ready."""

    events: int
    last_event_at: str | None
    records: int
    finished: int
    running: list[Any]
    waiting: list[Any]
    stalled: list[Any]
    stuck: list[Any]
    ready: list[str]


class Report(Fields):
    """Where the time went. `str()` gives it for a terminal."""

    window: Any
    attempts: int
    total_seconds: float
    effective_seconds: float
    provider_wait_seconds: float
    wait_between_attempts_seconds: float
    total_wait_seconds: float
    hidden_waits: list[Any]
    phases: list[Any]
    outcomes: dict[str, int]
    resumed: int
    productive_seconds: float
    fruitless_seconds: float
    unjudged_seconds: float
    finished_records: int
    effective_seconds_per_finished_record: float | None
    cutoffs: Any
    cost_usd: float | None
    cost_is_estimate: bool
    review_cost_usd: float | None
    attempts_with_cost: int
    tokens: Any
    attempts_with_tokens: int
    wasteful_batches: list[Any]
    commonest_errors: list[Any]
    projects: list[Any]
    losses: list[Any]
    steps: list[Any] | None

    def __init__(self, fields: str, text: str, markdown: str) -> None:
        super().__init__(decode(fields))
        self._text, self._markdown = text, markdown

    def __str__(self) -> str:
        return self._text

    def to_markdown(self) -> str:
        """Returns the report as GitHub's Markdown."""
        return self._markdown
