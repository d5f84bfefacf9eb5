"""What a spec says of the files that its cases read."""

import random

import pytest

import lanerunner
from lanerunner.checks.case_files import lane_that_reads
from lanerunner.files.places import Places
from lanerunner.files.reach import Reach
from lanerunner.spec.lanes import load_lanes

TEXT = "check: text, contains: x"
READERS = {
    "subject": f"{TEXT}, file: d/a.py",
    "glob": f"{TEXT}, files: ['**/*.py']",
    "link": f"{TEXT}, file: link",
    "oracle": "check: equals, file: other, expected: {file: d/a.py}",
    "needles": "check: disjoint, file: other, needles: {file: d/a.py}",
    "schema's reference": "check: schema, file: other, schema: schema.json",
    "manifest's listing": "check: manifest, file: d/SUMS",
    "stdin": f"{TEXT}, run: {{command: cat, stdin: d/a.py}}",
    "workspace": f"{TEXT}, run: {{command: ls, workspace: d}}",
    "needed run": f"{TEXT}, run: {{command: ls, needs: build}}",
    "argument": f"{TEXT}, run: {{command: 'cat <\"a.py\"|sort', cwd: d}}",
    "for_each": f"{TEXT}, for_each: {{glob: d/*}}, run: {{command: ls}}",
    "entry": "check: import_gate, entry: d/a.py, roots: lanes, allow: []",
    "root": "check: import_gate, entry: main.py, allow: []",
    "source": "check: spans, file: other, source: d/a.py, excerpt: $.a, locator: $.b",
    "tree": "check: tree, dir: d, unchanged: '*.py', run: {command: ls}",
}


@pytest.mark.parametrize("kind", READERS)
def test_each_way_to_read_a_file_is_known(project, kind):
    for name in ("d/a.py", "main.py", "other", "report.json"):
        project.write(name, "{}")
    project.write("schema.json", '{"$ref": "d/a.py"}')
    project.write("d/SUMS", f"{'0' * 64}  a.py\n")
    (project / "link").symlink_to("d/a.py")
    project.lane(f"runs: {{build: {{command: cat, stdin: d/a.py}}}}\ncases: [{{id: a, {READERS[kind]}}}]")
    loaded = lanerunner.load_project(project.root)
    lanes = load_lanes(loaded, ["t"])
    assert lane_that_reads(loaded, lanes, project / "d/a.py") == "t"
    assert lane_that_reads(loaded, lanes, project / "report.json") is None


def test_globs_match_names_as_they_match_files_on_disk(project):
    dice, places = random.Random(1), Places(str(project.root), {})
    folders = ["", "a/", "b/", "a/b/", "a/a/b/", "a/__pycache__/", ".c/"]
    files = [f"{project.root}/{folder}{name}" for folder in folders for name in ("x.py", "y.txt")]
    for file in files:
        project.write(file, "")
    for _ in range(400):
        segments = ["a", "b", "*", "**", "**", "*.py", "y.*", "[ab]"]
        texts = [sign + "/".join(dice.choices(segments, k=dice.randint(1, 3))) for sign in ("", "!")]
        texts = texts[: dice.randint(1, 2)]
        on_disk, reach = places.glob(texts).paths, Reach.of(places, texts[0], texts[1:])
        assert sorted(set(reach.among(files))) == on_disk == reach.existing(), texts
        for folder in (f"{project.root}/{folder}" for folder in folders[1:]):
            assert any(reach.among([folder])) or not any(file.startswith(folder) for file in on_disk), texts
