"""Properties of the canonical writer, the diff, the parsers and the needle finder."""

import json
from contextlib import suppress

from hypothesis import example, given, settings
from hypothesis import strategies as st
from samples import seeded

from lanerunner.data.diff.alignment import unmatched
from lanerunner.data.diff.differences import differences
from lanerunner.data.diff.outputs import describe_bytes
from lanerunner.data.formats.canonical import canonical
from lanerunner.data.formats.decode import DecodeError
from lanerunner.data.formats.json import parse_json
from lanerunner.data.formats.readers import parse
from lanerunner.data.formats.values import equal, identity
from lanerunner.data.views.paths import leaves, query, show_path
from lanerunner.data.views.show import show
from lanerunner.masking.mask import Mask
from lanerunner.masking.needles import Finder, Needle


def documents(scalars, keys):
    return st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3), max_leaves=8
    )


TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=6)
VALUES = documents(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT, TEXT
)
SIMILAR = documents(st.sampled_from([1, 1.0, True, "1", None, parse_json("1e0")]), st.sampled_from("ab"))


def shuffled(value, random):
    if isinstance(value, dict):
        return {key: shuffled(value[key], random) for key in random.sample(list(value), len(value))}
    return [shuffled(member, random) for member in value] if isinstance(value, list) else value


@seeded
@given(VALUES, st.randoms(), st.sampled_from([None, 0, 3, "\t"]), st.booleans())
def test_canonical_bytes_ignore_key_order_white_space_and_escapes(value, random, indent, ascii):
    respelled = json.dumps(shuffled(value, random), indent=indent, ensure_ascii=ascii)
    assert canonical(parse_json(respelled)) == canonical(value)


@seeded
@given(VALUES, st.booleans(), st.sampled_from([None, 0, 2, 4]), st.booleans())
def test_canonical_bytes_are_those_of_json_dumps(value, ascii, indent, sort):
    assert canonical(value) == (json.dumps(value, sort_keys=True, indent=2, ensure_ascii=False) + "\n").encode()
    separators = (",", ":") if indent is None else None
    dumped = json.dumps(value, ensure_ascii=ascii, indent=indent, sort_keys=sort, separators=separators)
    assert canonical(value, ascii=ascii, indent=indent, sort_keys=sort, final_newline=False) == dumped.encode()


@seeded
@given(VALUES)
@example({"\udc00": "\ud800"})
def test_canonical_bytes_parse_back(value):
    assert parse(canonical(value), "json") == value


@seeded
@given(st.sampled_from(["{}", "-{}.{}", "{}.{}0", "{}.{}E-12"]), *[st.integers(1, 10**30)] * 2, st.data())
def test_canonical_bytes_differ_whenever_a_digit_does(form, whole, fraction, data):
    number = form.format(whole, fraction)
    at = data.draw(st.sampled_from([at for at, character in enumerate(number) if character.isdigit()]))
    other = number[:at] + str(int(number[at]) % 9 + 1) + number[at + 1 :]
    assert canonical(parse_json(other)) != canonical(parse_json(number)) == f"{number}\n".encode()


@seeded
@given(SIMILAR, SIMILAR, st.randoms())
def test_the_diff_is_empty_exactly_when_values_are_the_same(left, right, random):
    for other in (right, shuffled(left, random), [*left, right] if isinstance(left, list) else left):
        assert (not list(differences(left, other))) == (canonical(left) == canonical(other))
        assert (not list(differences(left, other, equal))) == equal(left, other) == (identity(left) == identity(other))


@seeded
@given(st.text("abc", max_size=10), st.text("abc", max_size=10))
def test_what_the_diff_leaves_out_is_common_to_both(old, new):
    pairs = list(unmatched(old, new))
    kept = [
        [c for at, c in enumerate(text) if at not in {p[side] for p in pairs}] for side, text in enumerate((old, new))
    ]
    assert kept[0] == kept[1]


PIECES = st.sampled_from(
    [*b'[ ] { } " , : 1 -0 a = ; \\ \\ud800 sep= ! % *a &a'.split(), *(bytes([b]) for b in b" \n\r\0\xff\xfe")]
)
BYTES = st.lists(PIECES, max_size=10).map(b"".join)


@seeded
@given(BYTES, BYTES)
def test_unequal_bytes_always_get_a_description(old, new):
    assert old == new or list(describe_bytes(old, new, ("old", "new")))


@settings(seeded, max_examples=300)
@given(BYTES)
@example(b'sep="\na"b')
def test_no_bytes_crash_a_parser_or_the_writer(data):
    for format in ("json", "jsonl", "yaml", "yaml_stream", "toml", "csv", "dotenv", "archive"):
        with suppress(DecodeError):
            written = canonical(parse(data, format))
            assert canonical(parse(written, "json")) == written


@seeded
@given(VALUES)
def test_a_shown_path_leads_to_its_value(value):
    for place, leaf in leaves(value):
        assert query(show_path(place)).find(value) == [(place, leaf)]


@seeded
@given(st.randoms(use_true_random=True), st.sampled_from([3, 150]), st.sampled_from([None, 5, 17]))
def test_the_finder_agrees_with_a_naive_search(random, count, window):
    text = "".join(random.choices("abc", k=60))
    needles = [(text + "cab")[(start := random.randrange(60)) : start + random.randint(1, 22)] for _ in range(count)]
    needles = [needle + random.choice(["", "a"]) for needle in needles]
    sizes = [min(window or 99, len(needle)) for needle in needles]
    fragments = {n[at : at + size] for n, size in zip(needles, sizes, strict=True) for at in range(len(n) - size + 1)}
    hits = list(Finder(Needle(needle, window) for needle in needles).find(text))
    naive = {(at, at + len(fragment)) for fragment in fragments for at in range(60) if text.startswith(fragment, at)}
    assert {(start, end) for _, start, end in hits} == naive
    assert all(text[start:end] in needles[number] for number, start, end in hits)


AROUND = st.text('\\"nu0 \n\x08é', max_size=4)


@settings(seeded, max_examples=300)
@given(AROUND, AROUND, AROUND, AROUND, st.integers(0, 2))
def test_a_secret_is_masked_however_deep_it_is_escaped(before, lead, middle, after, depth):
    secret = f"{lead}QZ{middle}XJ"
    text = before + secret + after
    for _ in range(depth):
        text = show(text)
    assert not set("QZXJ") & set(Mask([Needle(secret)]).apply(text))
