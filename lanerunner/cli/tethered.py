"""The command line as a cluster's worker starts it: it is interrupted once its stdin ends.

The worker holds the other end of that pipe. However the worker ends, the commands and services are then stopped.
The first argument is the descriptor of a lock, which this process holds until it ends, and no command inherits.
The second is the client's `--root`, or empty: the commands that messages advise will be typed there.
"""

import os
import signal
import sys
import threading

from lanerunner.cli.main import main


def _interrupt_at_end_of_input() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv.pop(1)), False)
    typed_root = sys.argv.pop(1)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the worker may have been started with it ignored
    threading.Thread(target=_interrupt_at_end_of_input, daemon=True).start()
    sys.exit(main(typed_root))
