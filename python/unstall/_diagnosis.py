"""Why a command, or a block of Python, failed."""

from __future__ import annotations

import json

from unstall import _native
from unstall._wire import Fields, encode

Output = str | bytes | None


class Location(Fields):
    """A place in a source file."""

    file: str
    line: int
    column: int | None
    function: str | None


class Diagnosis(Fields):
    """The real error in a failed command's output. `str()` gives its text for a prompt."""

    exit_code: int | None
    signal: str | None
    error: str | None
    causes: list[str]
    location: Location | None
    failure_ids: list[str]
    old_failure_ids: list[str] | None
    stdout: str
    stderr: str
    omitted_bytes: int
    fingerprint: str

    def __init__(self, fields: dict[str, object], text: str | None = None) -> None:
        super().__init__(fields)
        if isinstance(location := fields.get("location"), dict):
            self["location"] = Location(location)
        self._text = text

    def __str__(self) -> str:
        return self._text or _native.diagnosis_text(encode([self]))


def diagnose(
    stdout: Output = None,
    stderr: Output = None,
    exit_code: int | None = None,
    *,
    budget: int | None = None,
    baseline: Output = None,
) -> Diagnosis:
    """Gets the real error out of a failed command's output, in at most `budget` bytes.

    `baseline` is the merged output of an earlier run. Its lines are no error, and its failures are told
    from new ones.
    """
    earlier = None if baseline is None else _as_bytes(baseline)
    fields, text = _native.diagnose(_as_bytes(stdout), _as_bytes(stderr), exit_code, budget, earlier)
    return Diagnosis(json.loads(fields), text)


def _as_bytes(output: Output) -> bytes:
    return output.encode(errors="replace") if isinstance(output, str) else output or b""


def from_exception(error: BaseException) -> Diagnosis:
    """Diagnoses the output of the command that `error` stands for, or else its traceback."""
    import subprocess
    import traceback

    if isinstance(error, subprocess.CalledProcessError) and (error.stdout or error.stderr):
        return diagnose(error.stdout, error.stderr, error.returncode)
    return diagnose(stderr="".join(traceback.format_exception(error)))


def from_log(text: str) -> object:
    """Reads a `stop`'s diagnosis. A scheduler may have logged any JSON there."""
    value = json.loads(text)
    return Diagnosis(value) if isinstance(value, dict) and value.keys() >= _OWN_KEYS else value


_OWN_KEYS = {"failureIds", "omittedBytes", "fingerprint"}
