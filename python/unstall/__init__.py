"""Keeps a scheduler of coding agents from retrying the same batch all night. Start with `open`."""

from unstall._attempt import Attempt
from unstall._diagnosis import Diagnosis, Location, diagnose
from unstall._errors import DamagedLineWarning, Error, InputError, LogError, UnavailableError
from unstall._log import Log, open
from unstall._native import VERSION, Decision, Plan
from unstall._results import Report, Status

__version__: str = VERSION
__all__ = [
    "Attempt",
    "DamagedLineWarning",
    "Decision",
    "Diagnosis",
    "Error",
    "InputError",
    "Location",
    "Log",
    "LogError",
    "Plan",
    "Report",
    "Status",
    "UnavailableError",
    "diagnose",
    "open",
]
