"""`lanerunner kit`."""

import argparse
import shlex
import sys
from pathlib import Path

from lanerunner.cli import options
from lanerunner.cli.console import Console
from lanerunner.commands.distribution import kits
from lanerunner.data.views.show import listed
from lanerunner.next_steps import Invocation
from lanerunner.units import parse_duration, parse_size, plural

EXAMPLES = """\
  lanerunner kit pack offline_replay site/replay
  lanerunner kit fetch https://example.com/replay replay"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["pack", "fetch"])
    parser.add_argument("source", metavar="LANE|URL", help="the lane to pack, or the address of a packed folder")
    parser.add_argument("target", type=Path, metavar="DIR", help="a folder that doesn't exist yet")
    size = options.parsed_by(parse_size)
    duration = options.parsed_by(parse_duration)
    parser.add_argument("--max-bytes", type=size, default="256MiB", metavar="SIZE", help="fetch's cap; default 256MiB")
    parser.add_argument("--timeout", type=duration, default="2m", metavar="TIME", help="fetch's cap; default 2m")


def execute(arguments: argparse.Namespace) -> int:
    source = arguments.source
    target = arguments.target
    console = Console(sys.stdout)
    run = Invocation(root=str(target)).advised("run")
    if arguments.action == "pack":
        count, left = kits.pack(options.project_of(arguments), source, target)
        if left:
            console.say(listed("warning: left out, since git ignores them or they hold a secret:", left))
        console.say(f"packed {plural(count, 'file')} into {target}\nnext: try it with: {run} {shlex.quote(source)}")
    else:
        count = kits.fetch(source, target, max_bytes=arguments.max_bytes, seconds=max(arguments.timeout, 0.001))
        console.say(f"fetched {plural(count, 'file')} into {target}\nnext: read it, then: {run}")
    return 0
