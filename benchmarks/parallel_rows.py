"""Time `parallel` on rows that wait, beside the ideal and Promptfoo, and on rows that compute.

    python benchmarks/parallel_rows.py [--rounds N]

The waiting rows ask a stand-in on loopback, which is no model: it echoes each question after 0.1 s. The script starts
itself under `unshare`, so loopback is the only network there is. Promptfoo is timed if PARITY_NODE and PARITY_PROMPTFOO
are set, as for replay.py. A time counts only if every row got its right answer.
"""

import argparse
import fcntl
import json
import os
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from replay import LANERUNNER, QUIET

ROWS, AT_A_TIME, DELAY = 400, 8, 0.1
COMPUTED_ROWS = 200
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
BOT = """\
import json
from http.client import HTTPConnection


def ask(question, port):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("POST", "/", json.dumps({"question": question}))
    return json.load(connection.getresponse())["question"]


def compute(question):
    sum(number * number for number in range(1_000_000))
    return question
"""


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(DELAY)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 4 * AT_A_TIME


def start_stand_in() -> int:
    """Brings up the namespace's loopback, and gives the stand-in's port."""
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    server = Server(("127.0.0.1", 0), StandIn)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def write_lane(folder: Path, name: str, rows: int, **run: object) -> None:
    lane = folder / "lanes" / name
    lane.mkdir(parents=True)
    (lane / "rows.jsonl").write_text("".join(f'{{"question": "q{number}"}}\n' for number in range(rows)))
    case = {
        "id": "right",
        "check": "rows",
        "run": {"each": "$LANE_DIR/rows.jsonl", **run},
        "stages": [{"name": "right", "expect": [{"path": "$.output", "equals_path": "$.input.question"}]}],
        "counts": {"right": {"pass": rows}},
    }
    (lane / "cases.yaml").write_text(json.dumps({"cases": [case]}))
    (lane / "contract.md").write_text("Each question comes back.\n")


def write_project(folder: Path, port: int) -> None:
    (folder / "bot.py").write_text(BOT)
    write_lane(folder, "waiting", ROWS, call="bot:ask", args=["$.question", port], parallel=AT_A_TIME)
    for parallel in (1, 2):
        write_lane(folder, f"by{parallel}", COMPUTED_ROWS, call="bot:compute", args=["$.question"], parallel=parallel)
    request = {
        "url": f"http://127.0.0.1:{port}/",
        "method": "POST",
        "headers": {"Content-Type": "application/json"},
        "body": {"question": "{{prompt}}"},
        "transformResponse": "json.question",
    }
    configuration = {
        "prompts": ["{{question}}"],
        "providers": [{"id": "http", "config": request}],
        "defaultTest": {"assert": [{"type": "equals", "value": "{{question}}"}]},
        "tests": [{"vars": {"question": f"q{number}"}} for number in range(ROWS)],
    }
    (folder / "config.json").write_text(json.dumps(configuration))
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)


def timed(command: Sequence[str | Path], folder: Path) -> float:
    """Both tools exit with 0 only if every row passes."""
    env = {"PATH": f"{LANERUNNER.parent}:{os.environ['PATH']}", "HOME": str(folder.parent), **QUIET}
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(f"{command[0]} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return seconds


def commands() -> dict[str, list[str | Path]]:
    found: dict[str, list[str | Path]] = {lane: [LANERUNNER, "run", lane] for lane in ("waiting", "by1", "by2")}
    if os.environ.get("PARITY_NODE") and os.environ.get("PARITY_PROMPTFOO"):
        flags = ["--no-cache", "--no-write", "--no-share", "--no-table", "--no-progress-bar", f"-j{AT_A_TIME}"]
        found["promptfoo"] = [
            os.environ["PARITY_NODE"],
            os.environ["PARITY_PROMPTFOO"],
            "eval",
            "-cconfig.json",
            *flags,
        ]
    else:
        print("Promptfoo is left out: set PARITY_NODE and PARITY_PROMPTFOO", file=sys.stderr)
    return found


def print_row(work: str, peer: str, ours: Sequence[float], theirs: Sequence[float], target: float) -> None:
    ratio = statistics.median(own / other for own, other in zip(ours, theirs, strict=True))
    times = f"{statistics.median(ours):.2f} s | {statistics.median(theirs):.2f} s"
    print(f"| {work} | {peer} | {times} | {ratio:.2f}x | {target}x, {'met' if ratio < target else 'missed'} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="times that each runs (default: 5)")
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not arguments.unshared:
        os.execvp("unshare", ["unshare", "-n", "-r", sys.executable, *sys.argv, "--unshared"])
    chosen = commands()
    times: dict[str, list[float]] = {name: [] for name in chosen}
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home, "project")
        folder.mkdir()
        write_project(folder, start_stand_in())
        for _ in range(arguments.rounds):
            for name, command in chosen.items():
                times[name].append(timed(command, folder))
    print("| work | peer | lanerunner | peer | ratio | target |\n" + "| --- " * 6 + "|")
    waiting = f"{ROWS} rows that wait {DELAY} s, `parallel: {AT_A_TIME}`"
    print_row(waiting, "the ideal", times["waiting"], [ROWS * DELAY / AT_A_TIME] * arguments.rounds, 1.2)
    if "promptfoo" in times:
        print_row(waiting, f"Promptfoo, `-j {AT_A_TIME}`", times["waiting"], times["promptfoo"], 1.0)
    print_row(f"{COMPUTED_ROWS} rows that compute, `parallel: 2`", "`parallel: 1`", times["by2"], times["by1"], 0.6)


if __name__ == "__main__":
    main()
