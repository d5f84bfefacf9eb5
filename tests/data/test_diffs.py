"""Diffs of texts and lists, and characters that the eye would miss."""

import random
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import seeded

from lanerunner.data.diff import alignment
from lanerunner.data.diff.differences import differences
from lanerunner.data.diff.lines import unified
from lanerunner.data.diff.outputs import describe_bytes
from lanerunner.data.views.show import show, show_pair

LABELS = ("old", "new")


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def test_a_hunk_has_context_and_line_numbers():
    assert list(unified(text("abcdefgh"), text("abcdXfgh"), LABELS)) == [
        "@@ -3,5 +3,5 @@ -old +new",
        *(" c", " d", "-e", "+X", " f", " g"),
    ]


def test_git_applies_the_whole_diff(tmp_path):
    chance = random.Random(1)
    for _ in range(15):
        old = chance.choices("abcdefgh", k=chance.randint(1, 60))
        new = [new for line in old for new in chance.choices([[line], [], [line, "x"], ["y"]], [20, 1, 1, 1])[0]] + [
            "z"
        ]
        hunks = [line for line in unified(text(old), text(new), LABELS, whole=True) if line[0] != "\\"]
        (tmp_path / "f").write_text(text(old))
        patch = text(["--- a/f", "+++ b/f", *hunks])
        subprocess.run(["git", "apply"], input=patch.encode(), cwd=tmp_path, check=True)
        assert (tmp_path / "f").read_text() == text(new)


@pytest.mark.parametrize("size", [1000, 25_000])
def test_a_moved_block_is_a_small_diff(size):
    lines = list(range(size))
    diff = list(unified(text(lines), text(lines[-5:] + lines[:-5]), LABELS, whole=True))
    assert [line for line in diff if line[0] in "+-"] == [sign + str(line) for sign in "+-" for line in lines[-5:]]
    assert f"\\ these 5 lines moved here from line {size - 4}" in diff


def test_a_moved_block_longer_than_the_window():
    lines = list(map(str, range(50_000)))
    found = alignment.changes(lines, lines[-12_000:] + lines[:-12_000])
    assert [(len(gone), len(come)) for gone, come in found] == [(0, 12_000), (12_000, 0)]


@seeded
@given(st.text("abcd", max_size=40), st.text("abcd", max_size=40))
def test_windows_of_any_size_align_truly(old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(alignment, "_WINDOW", 4)
        rebuilt = list(old)
        for gone, come in reversed(list(alignment.changes(old, new))):
            rebuilt[gone.start : gone.stop] = new[come.start : come.stop]
    assert "".join(rebuilt) == new


def test_a_message_shows_both_sides_of_a_long_change():
    diff = list(unified(text(range(50)), text(range(50, 100)), LABELS))
    assert diff[1:] == ["-0", "-1", "-2", "\\ and 47 more lines", "+50", "+51", "+52", "\\ and 47 more lines"]


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("12 kg", "12\u00a0kg", ["-12 kg", "+12\\u00a0kg", "\\ \\u00a0 is NO-BREAK SPACE"]),
        ("ab", "a\u200bb", ["-ab", "+a\\u200bb", "\\ \\u200b is ZERO WIDTH SPACE"]),
        ("a 1", "\u0430 2", ["-a 1", "+\\u0430 2", "\\ \\u0430 is CYRILLIC SMALL LETTER A"]),
        ("-3", "\u22123", ["--3", "+\\u22123", "\\ \\u2212 is MINUS SIGN"]),
        ("a", "a ", ["-a", "+a\\u0020", "\\ \\u0020 is SPACE"]),
        ("\ta", "    a", ["-\\ta", "+    a"]),
        ("a", "\x1b[1ma", ["-a", "+\\u001b[1ma"]),
        ("Zoë да", "René нет", ["-Zoë да", "+René нет"]),
    ],
)
def test_lines_that_look_alike(old, new, shown):
    assert list(unified(old, new, LABELS))[1:] == shown


def test_values_that_look_alike():
    assert show_pair("caf\u00e9", "cafe\u0301") == ('"caf\\u00e9"', '"cafe\\u0301"')
    assert show_pair("it's", "it\u2019s") == ('"it\'s"', '"it\\u2019s"')
    assert show("p\u0430y\u00a0now, Zoë") == '"p\\u0430y\\u00a0now, Zoë"'


def test_bytes_that_are_not_utf_8_are_told_apart():
    assert list(describe_bytes(b"caf\xe9", b"caf\xe8", LABELS))[1:] == ["-caf\\xe9", "+caf\\xe8"]


RANKED = [{"rank": rank, "title": f"t{rank}", "year": 2000 + rank} for rank in range(20)]


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        (list(range(50)), [-1, *range(50)], 1),
        (list(range(50)), [-1, *range(49)], 2),
        ([0, 1] * 25, [7, *[0, 1] * 25], 1),
        ([[n] for n in range(50)], [[-1], *([n] for n in range(50))], 1),
        (RANKED, [{"rank": -1, "title": "new", "year": 1}, *RANKED], 1),
        (RANKED, [{"rank": 0, "title": "new", "year": 1}, *({**row, "rank": row["rank"] + 1} for row in RANKED)], 21),
    ],
)
def test_a_list_survives_an_insertion_at_the_front(old, new, count):
    assert len(list(differences(old, new))) == count


def test_only_a_message_cuts_values():
    old, new = (f'{{"a": "{letter * 300}"}}'.encode() for letter in "xy")
    assert "y" * 300 in next(describe_bytes(old, new, LABELS, whole=True))
    assert "y" * 100 not in next(describe_bytes(old, new, LABELS))
