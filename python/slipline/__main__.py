"""The `slipline` command."""

import signal
import sys

from . import _native


def main() -> int:
    # The command has its own way with Ctrl-C, and Python's would only add a traceback after it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["slipline", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
