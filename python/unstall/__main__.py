"""The `unstall` command. It undoes what Python sets up, and so behaves like the native program."""

import _signal  # type: ignore[import-not-found]  # `signal` takes milliseconds to import.
import os
import sys

from unstall import _native


def main() -> None:
    # Python's handler would only set a flag. A signal that the caller ignores stays ignored.
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    # Workers would inherit Python's ignoring this.
    _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)
    # If a standard stream were left closed, the log could be opened in its place.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    os._exit(_native.main(sys.argv))


if __name__ == "__main__":
    main()
