"""Changes are alike if they replace the same words or values, wherever those stand."""

import pytest

from lanerunner.data.diff.likeness import change_key, grouped
from lanerunner.files.blob import sha256


def key(change):
    return change_key(*(side if isinstance(side, bytes) else side.encode() for side in change))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("STATIC in a\n", "SYNTAX in a\n"), ("x\ny: STATIC, STATIC\nz STATIC\n", "x\ny: SYNTAX, SYNTAX\nz SYNTAX\n")),
        (
            ("expected x\n", "wanted the token x\n"),
            ("a expected b expected\n", "a wanted the token b wanted the token\n"),
        ),
        (("a b\n", "a new b\n"), ("c\n", "c new\n")),
        (("a\n", "a\nnote\n"), ("b\nc\n", "note\nb\nc\n")),
        (("a\n", "a\nnote\nnote\n"), ("b\nc\n", "note\nb\nc\n")),
        (("error a\nerror b\n", "fault a\nnote\nfault b\n"), ("x error\n", "x fault\nnote\n")),
        (("a\nb\n", "a\r\nb\r\n"), ("c\n", "c\r\n")),
        (('{"a": 1, "n": 5}', '{"a": 2, "n": 5}'), ('[{"b": 1}, 7]', '[{"b": 2}, 7]')),
        (('{"m": "STATIC in a"}', '{"m": "SYNTAX in a"}'), ('{"m": "b: STATIC"}', '{"m": "b: SYNTAX"}')),
        (('{"old": 1}', '{"new": 1}'), ('{"old": [2]}', '{"new": [2]}')),
        (('{"a": 1}', '{"a": 1, "v": 2}'), ('{"z": 3}', '{"v": 2, "z": 3}')),
    ],
)
def test_like_changes(one, other):
    assert key(one) == key(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("STATIC expected\n", "SYNTAX expected\n"), ("STATIC expected\n", "SYNTAX expcted\n")),
        (("STATIC a\n", "SYNTAX a\n"), ("STATIC a\n", "SYNTAX  a\n")),
        (("STATIC a\n", "SYNTAX a\n"), ("STATIC a\n", "SYNTAX a")),
        (("STATIC\nb\n", "SYNTAX\nb\n"), ("STATIC\nb\n", "SYNTAX\n")),
        (("at 1.5\n", "at 1.6\n"), ("at 900.5\n", "at 900.6\n")),
        (("a\n", "b\n"), ("b\n", "a\n")),
        (('{"a": 1}', '{"a": 1, "colour": 2}'), ('{"a": 1}', '{"a": 1, "color": 2}')),
        (('{"a": 1}', '{"a": 2}'), ('{"a": "1"}', '{"a": "2"}')),
        (('{"a": 1}', '{"a":1}'), ('{"a": 1}', '{"a":  1}')),
        ((b"\0a x", b"\0b x"), (b"\0a y", b"\0b y")),
        ((b"a \xfe", b"a \xff"), (b"a \xfe", b"a \xfd")),
    ],
)
def test_unlike_changes(one, other):
    assert key(one) != key(other)


def test_files_are_alike_by_what_changed_inside():
    def of_file(name, old, new):
        outputs = (f'{{"{name}": "{sha256(data)}"}}'.encode() for data in (old, new))
        return change_key(*outputs, {sha256(data): data for data in (old, new)})

    assert of_file("a", b"old a", b"new a") == of_file("b", b"old b", b"new b") != of_file("c", b"old c", b"nwe c")


def test_the_smallest_groups_come_first_and_none_is_like_no_other():
    assert grouped("aAbxy", lambda one: None if one in "xy" else one.lower()) == [["b"], ["x"], ["y"], ["a", "A"]]
