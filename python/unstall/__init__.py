"""Keeps a scheduler of coding agents from retrying the same batch all night. Start with `open`."""

from unstall._native import VERSION, Decision, Plan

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

# The `unstall` command imports this package too. To keep it quick, the rest is loaded on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from unstall._attempt import Attempt
    from unstall._diagnosis import Diagnosis, Location, diagnose
    from unstall._errors import DamagedLineWarning, Error, InputError, LogError, UnavailableError
    from unstall._log import Log, open
    from unstall._results import Report, Status
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'unstall' has no attribute {name!r}")
        from unstall import _attempt, _diagnosis, _errors, _log, _results

        for module in (_attempt, _diagnosis, _errors, _log, _results):
            globals().update({key: value for key, value in vars(module).items() if key in __all__})
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
