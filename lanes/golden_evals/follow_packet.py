"""A stand-in for an agent that sets up the project in the working directory: follow_packet.py PACKET

It reads the packet in the stated order, writes a blank settings file, and then waits for someone to fill
that in. Nobody does, so it is still at work when its time is up, as real agents often are.
"""

import json
import re
import sys
import time
from pathlib import Path

SETTINGS = Path("settings.env")


def log(step: str, subject: str) -> None:
    with Path("progress.jsonl").open("a", encoding="utf-8") as progress:
        progress.write(json.dumps({"step": step, "subject": subject}) + "\n")


def main(packet: Path) -> None:
    pages = {}
    for name in re.findall(r"^\d+\. (\S+)$", (packet / "SETUP.md").read_text(encoding="utf-8"), re.MULTILINE):
        pages[name] = (packet / name).read_text(encoding="utf-8")
        log("read", name)
    for place in re.findall(r"^- ([^`\s]+)$", pages["MAP.md"], re.MULTILINE):
        if not Path(place).is_file():
            log("missing", place)
    names = re.findall(r"^- `(\w+)`", pages["VARIABLES.md"], re.MULTILINE)
    SETTINGS.write_text("".join(f"{name}=\n" for name in names), encoding="utf-8")
    log("wait", SETTINGS.name)
    while "=\n" in SETTINGS.read_text(encoding="utf-8"):
        time.sleep(0.1)
    log("done", SETTINGS.name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
