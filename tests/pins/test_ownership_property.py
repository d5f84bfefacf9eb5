"""lanerunner changes and deletes only what it made: no sequence of commands touches the user's files."""

import os
import random
import re

import pytest

SPEC = """
paths: [app.sh]
controls: [{id: other, edit: {file: app.sh, append: "echo more\\n"}, fails: a}]
cases:
  - {id: a, check: sha_pin, run: {command: 'sh app.sh; echo x > "$LANE_OUT/f"'}}
  - {id: b, check: byte_equality, vary: [path, home], run: {command: git reset --hard || ls, workspace: $LANE_DIR/task}}
  - {id: c, check: equals, file: data/value.json, expected: {file: $LANE_DIR/oracle.json}}
"""
FURTHER = "  - {id: d, check: sha_pin, for_each: {glob: data/*.json}, file: $LANE_ITEM}\n"
FOLDERS = [
    *(".", "data", "contracts", "kept", "kept/t", "reports", "scratch", "../tmp", "lanes", "lanes/t", "lanes/t/task"),
    *("results", "results/t", "results/t/outputs", "results/t@one", "results/t@one/outputs", "results/new"),
]
NAMES = ["notes.txt", "model-2024abcd", "mine.json", ".hidden", "ignored.log", "0123abcd/inner"]
OWN = re.compile(
    r"(scratch/)?\.lanerunner/.*|\.\./tmp/lanerunner-\d+/.*|out/.*|kit/.*|kept/t/.*|reports/new\.\w+|lanes/new/.*"
    r"|contracts/cases\.schema\.json|results/\.gitattributes"
    r"|results/(t|t@one|t@two|new)(\.json|/(lane|removed|reference)\.json|/outputs/\w[\w-]*-[0-9a-f]{8}.*)"
)
"""The places of lanerunner's own files."""


def commands(dice, theirs):
    """Some name a file or folder of the user's as their target."""
    target, kind = dice.choice(theirs), dice.choice(["json", "junit", "html", "markdown"])
    return [
        *(["run", *flags] for flags in ([], ["--failed"], ["--changed", "v1"], ["-x", "-j2"], ["--keep", "kept"])),
        *(["run", "--report", f"{kind}={file}"] for file in ("reports/new.txt", target, "lanes/t/oracle.json")),
        *(["run", "absent", "--report", f"{kind}={target}"], ["run", "--keep", target]),
        *(["pin", "--reason", "why", *flags] for flags in (["t"], ["--all"], ["t:a"], ["t", "--from-last"])),
        *(["pin", "t", "--dry-run"], ["pin", "t", "--reason", "why", "--reference"], ["diff", "--since", "v1"]),
        *(["verify", *flags] for flags in ([], ["--fresh"], ["--attest", target], ["--fresh", "--attest", "out/a"])),
        *(["audit", "t"], ["bisect", "t:a", "--good", "v1"], ["lint"], ["merge", target, "--report", f"json={target}"]),
        *(["kit", "pack", "t", folder] for folder in ("kit", "data", target)),
        *(["init", name, "--", "echo", "a"] for name in ("new", "t")),
    ]


def edits(dice):
    """What a user does between commands, as the new text of a file."""
    variants = dice.choice(["", "", "variants: [one, two]", "variants: [two]"])
    return [
        ("app.sh", f"echo {dice.random()}\n"),
        ("lanes/t/cases.yaml", variants + SPEC + dice.choice(["", FURTHER])),
        ("lanerunner.toml", dice.choice(["", "scratch = 'scratch'\n", "scratch = '.'\n"])),
    ]


def snapshot(project):
    """Each file and link, git's own too, with its mode and content."""
    found = {}
    for top in (project.root, project / "../tmp"):
        for folder, folders, files in os.walk(top):
            for path in (os.path.join(folder, name) for name in (*folders, *files)):
                if os.path.islink(path):
                    found[os.path.relpath(path, project.root)] = os.readlink(path)
                elif os.path.isfile(path):
                    with open(path, "rb") as stream:
                        found[os.path.relpath(path, project.root)] = os.stat(path).st_mode, stream.read()
    return found


@pytest.mark.parametrize("seed", range(int(os.environ.get("OWNERSHIP_SEEDS", 3))))
def test_the_user_s_files_survive_any_sequence_of_commands(project, seed):
    dice = random.Random(seed)
    project.lane(SPEC + FURTHER)
    for name in ("data/value.json", "lanes/t/oracle.json"):
        project.write(name, "1\n")
    project.write("app.sh", "echo one\n")
    project.write(".gitignore", "*.log\n")
    theirs = [os.path.normpath(f"{folder}/{name}") for folder in FOLDERS for name in NAMES]
    for name in theirs:
        project.write(name, f'{{"mine": "{name}"}}\n')
    for folder in ("results/t/outputs", "kept/t", "lanes/t/task", "scratch"):
        (project / folder / "link").symlink_to(project / "data")
    original = snapshot(project)
    project.cli("pin", "t")
    project.commit()
    project.git("tag", "v1")
    project.write("app.sh", "echo two\n")
    project.commit()
    project.write("notes.txt", "stashed")
    project.git("stash")
    expected = original | {name: held for name, held in snapshot(project).items() if not OWN.fullmatch(name)}
    done = []
    for _ in range(14):
        if dice.random() < 0.4:
            name, text = dice.choice(edits(dice))
            project.write(name, text)
            expected[name] = snapshot(project)[name]
        done.append(dice.choice(commands(dice, theirs)))
        assert project.cli(*done[-1], code=None).code in (0, 1, 2)
        now = snapshot(project)
        assert [name for name in expected if now.get(name) != expected[name]] == [], done
        assert [name for name in now if name not in expected and not OWN.fullmatch(name)] == [], done
