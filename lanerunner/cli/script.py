"""The installed command: `main`, less the collecting and tearing down that a process about to end has no use for."""

import atexit
import gc
import os
import sys


def script() -> None:
    gc.disable()
    import argparse
    import threading
    from contextlib import suppress

    from lanerunner.cli.main import main

    vars(argparse)["_"] = str  # all else is in English too, so it needn't search for translations
    gc.freeze()
    gc.enable()
    exit_code = main()
    if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread()):
        sys.exit(exit_code)
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(exit_code)
