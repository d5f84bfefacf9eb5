"""`python -m lanerunner`."""

import sys

from lanerunner.cli.main import main

sys.exit(main())
