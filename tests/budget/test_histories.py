"""Over seeded histories of real commits, a slowdown that nobody accepted is never a pass.

The time is the sum of two files, of which pull requests change one and the default branch the other.
"""

import json
import random
from collections import Counter

import pytest

LIMIT = 1.1
SPEC = """
    cases:
      - {id: a, check: budget, run: {command: [sh, app.sh]}, slower_by: 10%, rounds: 2, reported: {path: $, unit: ms}}
"""


class History:
    def __init__(self, project, seed):
        self.project, self.git, self.chance = project, project.git, random.Random(seed)
        self.lane, self.measured, self.statuses = "t", {}, Counter()
        project.write("ours", "50\n")
        project.write("theirs", "50\n")
        project.commit()

    def time(self, commit="HEAD"):
        return sum(int(self.git("show", f"{commit}:{name}")) for name in ("ours", "theirs"))

    def reference(self):
        return str(json.loads(self.project.read(f"results/{self.lane}/reference.json"))["cases"]["a"])

    def change(self, file, by):
        self.project.write(file, f"{max(int(self.project.read(file)) + by, 1)}\n")

    def pin(self, *flags):
        """The pin may be committed with a slowdown that it didn't measure."""
        self.project.cli("pin", self.lane, *flags)
        self.measured[self.reference()] = sum(int(self.project.read(name)) for name in ("ours", "theirs"))
        self.change("ours", self.chance.choice([0, 0, 0, 60]))
        self.project.commit()

    def pull_request(self, number):
        self.git("checkout", "-qb", "pr")
        if number == 0:
            self.project.write("app.sh", "read a < ours; read b < theirs; echo $((a + b))")
            self.project.lane(SPEC)
            self.pin()
        else:
            self.change("ours", self.chance.choice([-20, 3, 40]))
            if self.chance.random() < 0.6:
                self.pin("--reference", "--reason", "accepted")
        self.change("ours", self.chance.choice([0, 0, 2, 50]))
        if self.chance.random() < 0.4:
            self.rename(f"t{number}")
        self.project.commit()
        self.git("checkout", "-q", "main")
        self.change("theirs", self.chance.choice([-10, 0, 0, 30]))
        self.project.commit()
        self.git("checkout", "-q", "pr")

    def rename(self, name):
        for path in ("lanes/{}", "results/{}", "results/{}.json"):
            self.git("mv", path.format(self.lane), path.format(name))
        self.lane = name

    def merge(self, how):
        if how == "rebase":
            self.git("rebase", "-q", "main")
        self.git("checkout", "-q", "main")
        self.git(
            "merge", "-q", "--no-edit", {"squash": "--squash", "merge": "--no-ff", "rebase": "--ff-only"}[how], "pr"
        )
        self.project.commit()
        self.git("branch", "-qD", "pr")
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("prune")

    def status(self, *flags, **options):
        status = self.project.cli("run", "--json", *flags, code=None, **options).statuses["a"]
        self.statuses[status] += 1
        return status


@pytest.mark.parametrize("seed", range(4))
def test_a_slowdown_that_nobody_accepted_is_never_a_pass(project, tmp_path, seed):
    history, on_main = History(project, seed), None
    for number, how in enumerate(history.chance.sample(["squash", "merge", "rebase"], 3)):
        history.pull_request(number)
        allowed = LIMIT * history.measured[history.reference()]
        is_old = history.reference() == on_main
        allowed_on_branch = LIMIT * history.time(project.git("merge-base", "main", "pr")) if is_old else allowed
        expected = "pass" if history.time() <= allowed_on_branch else "over_budget"
        assert history.status("--against", "main") in (expected, "error" if number == 0 else expected)
        history.merge(how)
        on_main, status = history.reference(), history.status()
        assert status != "pass" or history.time() <= allowed
        assert status != "over_budget" or history.time() > allowed
        clone = tmp_path / f"clone{number}"
        project.git("clone", "-q", f"--depth={history.chance.randint(1, 5)}", f"file://{project.root}", str(clone))
        assert history.status(cwd=clone) in (status, "error")
    assert history.statuses["pass"] + history.statuses["over_budget"] >= 3, history.statuses
