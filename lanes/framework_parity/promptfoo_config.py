"""Turn replay rows into a Promptfoo configuration: promptfoo_config.py CONFIG SCHEMA ROWS..."""

import json
import sys
from pathlib import Path
from typing import Any


def configuration(schema: dict[str, Any], rows: list[dict[str, Any]]) -> dict[str, Any]:
    # Promptfoo can't compile the schema with these two keys in it.
    shape = {key: value for key, value in schema.items() if key not in ("$schema", "$id")}
    return {
        "prompts": ["{{input}}"],
        "providers": [f"file://{Path(__file__).resolve().with_name('saved_answer.cjs')}"],
        "defaultTest": {"assert": [{"type": "is-json", "value": shape, "metric": "schema"}]},
        "tests": [
            {
                "vars": {name: row[name] for name in ("id", "input", "output", "error") if name in row},
                "assert": [{"type": "equals", "value": row["expected"], "metric": "task"}],
            }
            for row in rows
        ],
    }


def main(target: Path, schema: Path, *sources: Path) -> None:
    rows = [json.loads(line) for source in sources for line in source.read_bytes().splitlines()]
    target.write_text(json.dumps(configuration(json.loads(schema.read_bytes()), rows)), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
