"""A small example scanner. It maps a project into a packet for whoever sets it up: scan.py PROJECT PACKET

Only paths, variable names and its own signal names go into the packet, never the project's text.
"""

import json
import re
import sys
from pathlib import Path

SIGNALS = {
    "database": {"psycopg", "sqlite3", "pg"},
    "email": {"smtplib", "nodemailer"},
    "http_server": {"flask", "express"},
    "payments": {"stripe"},
    "scheduled_job": {"crontab"},
    "sign_in": {"jsonwebtoken", "authlib"},
    "websockets": {"ws", "websockets"},
}
IMPORT = re.compile(r"""^(?:import|from) (\w+)|require\(["']([\w-]+)""", re.MULTILINE)
VARIABLE_USE = re.compile(r"""(?:environ\[|environ\.get\(|getenv\()["'](\w+)|process\.env\.(\w+)""")
VARIABLE_LINE = re.compile(r"^(?:export )?(\w+)=", re.MULTILINE)
READ_ORDER = ("MAP.md", "VARIABLES.md", "signals.json")


def clues(path: Path, text: str) -> set[str]:
    """The packages and tools that a file points to."""
    if path.name == "package.json":
        return set(json.loads(text).get("dependencies", {}))
    if path.name == "requirements.txt":
        return set(re.findall(r"^[\w-]+", text, re.MULTILINE))
    if path.suffix in (".py", ".js"):
        return {python or node for python, node in IMPORT.findall(text)}
    return {path.name}


def variables(path: Path, text: str) -> set[str]:
    if path.name == "env.example":
        return set(VARIABLE_LINE.findall(text))
    return {python or node for python, node in VARIABLE_USE.findall(text)}


def bullets(places: dict[str, list[str]]) -> str:
    return "".join(f"- `{name}`: {', '.join(paths)}\n" for name, paths in sorted(places.items()))


def packet(project: Path) -> dict[str, str]:
    files: list[str] = []
    signals: dict[str, list[str]] = {}
    names: dict[str, list[str]] = {}
    for path in sorted(project.rglob("*")):
        if not path.is_file() or "__pycache__" in path.parts:
            continue
        place = path.relative_to(project).as_posix()
        text = path.read_text(encoding="utf-8", errors="replace")
        files.append(place)
        found = clues(path, text)
        for signal, packages in SIGNALS.items():
            if packages & found:
                signals.setdefault(signal, []).append(place)
        for name in variables(path, text):
            names.setdefault(name, []).append(place)
    order = "".join(f"{number}. {name}\n" for number, name in enumerate(READ_ORDER, 1))
    listing = "".join(f"- {place}\n" for place in files)
    return {
        "SETUP.md": (
            f"# Setup: {project.name}\n\n"
            f"## Summary\n\n{len(files)} files, {len(signals)} signals, {len(names)} variables.\n\n"
            f"## Read order\n\n{order}\n"
            "## Next step\n\nAsk the project's owner for the value of each variable.\n"
        ),
        "MAP.md": f"# Map\n\n## Files\n\n{listing}\n## Signals\n\n{bullets(signals)}",
        "VARIABLES.md": f"# Variables\n\n{bullets(names)}",
        "signals.json": json.dumps({"signals": sorted(signals)}, indent=2) + "\n",
    }


def main(project: Path, target: Path) -> None:
    if not project.is_dir():
        sys.exit(f"{project} is not a folder")
    target.mkdir(parents=True, exist_ok=True)
    for name, text in packet(project).items():
        (target / name).write_bytes(text.encode())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
