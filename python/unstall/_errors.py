"""What a call can raise."""

from __future__ import annotations


class Error(Exception):
    """The base of Unstall's exceptions. `hint` is a next step, if one is known."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.hint = hint

    def __str__(self) -> str:
        return super().__str__() + (f"\nhint: {self.hint}" if self.hint else "")


class InputError(Error, ValueError):
    """An event, a record, a queue, a setting or a location was refused. Nothing was appended."""


class LogError(Error, OSError):
    """The log cannot be read or written. Sending the same events again under the same `id`s is safe."""


class UnavailableError(LogError):
    """The log's server is away or busy. The same call may succeed later."""


class DamagedLineWarning(UserWarning):
    """A line of the log is not an event, and was skipped."""
