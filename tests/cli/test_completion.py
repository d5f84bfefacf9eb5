"""`completion`, by pressing Tab in the real shells."""

import os
import pty
import select
import shutil
import subprocess

import pytest

from lanerunner.cli.completion_command import candidates

SETUP = {
    "bash": (["bash", "--norc", "-i"], "source <(lanerunner completion bash)"),
    "zsh": (["zsh", "-f", "-i"], "autoload compinit; compinit -u -D; source <(lanerunner completion zsh)"),
    "fish": (["fish", "--no-config", "-i"], "lanerunner completion fish | source"),
}
TYPED = {
    "veri\t": ["verify"],
    "run shop:gr\t": ["run", "shop:greets"],
    "run --tag fa\t": ["run", "--tag", "fast"],
    "run --fail-\t": ["run", "--fail-fast"],
    "run --report ju\tj.xml": ["run", "--report", "junit=j.xml"],
    "run --annotate=gi\t": ["run", "--annotate=github"],
    "run 'shop:each[a\t": ["run", "shop:each[a b]"],
    "run shop:each\\[a\t": ["run", "shop:each[a b]"],
    "lint ot\t": ["lint", "other"],
    "merge shard\t": ["merge", "shard-1.json"],
}


@pytest.fixture
def shop(project):
    project.lane(
        """
        cases:
          - {id: greets, check: text, file: f, equals: x, tags: [fast]}
          - {id: each, for_each: [a b, c], check: text, file: f, equals: x}
        """,
        "shop",
    )
    project.lane("cases: broken", "other")
    project.write("shard-1.json", "")
    return project


def test_a_broken_lane_is_offered_without_cases_and_root_is_honoured(shop):
    assert candidates(["run", "--root", str(shop.root), "o"]) == ["other"]
    assert candidates([f"--root={shop.root}", "diff", "shop:e"]) == ["shop:each", "shop:each[a b]", "shop:each[c]"]
    assert candidates(["run", "--root", str(shop / "nowhere"), "s"]) == []


@pytest.mark.parametrize("shell", SETUP)
def test_tab_completes_in_the_shell(shop, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    shop.lane("cases: {id: a, check: text, file: f, equals: x}", "other")
    real = shutil.which("lanerunner")
    shop.write(
        "bin/lanerunner",
        f'#!/bin/sh\n[ "$1" = completion ] && exec "{real}" "$@"\nprintf "%s|" "$@" >> got; echo >> got',
    )
    (shop / "bin/lanerunner").chmod(0o755)
    shop.write("got", "")
    command, setup = SETUP[shell]
    env = {**os.environ, "PATH": f"{shop / 'bin'}:{os.environ['PATH']}", "HOME": str(shop / "home"), "TERM": "dumb"}
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        ["setsid", "-cw", *command], cwd=shop.root, env=env, stdin=theirs, stdout=theirs, stderr=theirs
    ):
        shown = b""
        try:
            for number, line in enumerate([f"{setup}; lanerunner ready", *(f"lanerunner {one}" for one in TYPED)], 1):
                os.write(ours, f"{line}\r".encode())
                for _ in range(1200):
                    if shop.read("got").count("\n") == number:
                        break
                    shown += os.read(ours, 4096) if select.select([ours], [], [], 0.05)[0] else b""
                else:
                    pytest.fail(f"{line!r} didn't run:\n{shown.decode(errors='replace')[-600:]}")
        finally:
            os.close(ours)
            os.close(theirs)
    assert [line.split("|")[:-1] for line in shop.read("got").splitlines()[1:]] == list(TYPED.values())
