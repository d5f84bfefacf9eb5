"""Starts `jobs.py` under an interpreter that needn't have lanerunner, or may have another release of it.

This folder is imported as a package with a name of its own. A script is compiled at every start, and modules are not.
"""

import os
import sys

PACKAGE = "lanerunner_caller"

if __name__ == "__main__":
    folder = os.path.dirname(os.path.realpath(__file__))
    if sys.path and sys.path[0] == folder:
        del sys.path[0]
    sys.modules[PACKAGE] = type(sys)(PACKAGE)
    sys.modules[PACKAGE].__path__ = [folder]
    sys.exit(__import__(f"{PACKAGE}.jobs").jobs.main())
