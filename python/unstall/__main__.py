"""`python -m unstall`. It undoes what Python sets up, and so behaves like the native program."""

import os
import signal
import sys

from unstall import _native


def main() -> None:
    # Python's handler would only set a flag. A signal that the caller ignores stays ignored.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Workers would inherit Python's ignoring this.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # If a standard stream were left closed, the log could be opened in its place.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    os._exit(_native.main(sys.argv))


if __name__ == "__main__":
    main()
