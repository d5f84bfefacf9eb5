"""The view that `init` proposes makes the outputs that it saw agree, and those of another day and place too."""

import pytest

from lanerunner.commands.init.view_inference import infer_view
from lanerunner.data.diff.volatile import Shape
from lanerunner.data.views.view import view_of
from lanerunner.errors import NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.files.places import Places
from lanerunner.spec.building import build_view

ROOT = "/home/my app"
TRACES = {
    "abc1234": Shape("the git revision", "[0-9a-f]{7,40}", ""),
    "2026-01-02": Shape("today's date", r"\d{4}-\d\d-\d\d", ""),
}


def documents(texts):
    return [Document("stdout", Blob(text.encode())) for text in texts]


@pytest.mark.parametrize(
    ("seen", "later", "regressed"),
    [
        (['{"n": 1, "at": 5}', '{"n": 1, "at": 6}'], '{"n": 1, "at": 7}', '{"n": 2, "at": 5}'),
        (["[1, 2, 3]", "[3, 1, 2]"], "[2, 1, 3]", "[1, 2, 4]"),
        (['{"n": 1, "in": "/home/my app"}'] * 2, '{"n": 1, "in": "/srv/x"}', '{"n": 2, "in": "/srv/x"}'),
        (["3 passed in 0.5s", "3 passed in 0.7s"], "3 passed in 12s", "2 passed in 0.5s"),
        (["job 17 ok", "job 18 ok"], "job 9 ok", "job 17 failed"),
        (["in /home/my app at abc1234: ok"] * 2, "in /srv/x at 0123def: ok", "in /srv/x at abc1234: no"),
        (
            ["/home/my app/a.py: 1\n2026-01-02 ok"] * 2,
            "/srv/x/a.py: 1\n2027-03-04 ok",
            "/srv/x/old/a.py: 1\n2026-01-02 ok",
        ),
    ],
)
def test_the_view_drops_what_moves_and_keeps_the_rest(seen, later, regressed):
    view, why = infer_view(documents(seen), ROOT, TRACES)
    outputs = zip(documents([*seen, later, regressed]), [ROOT, ROOT, "/srv/x", "/srv/x"], strict=True)
    *steady, other = (
        view_of(document, build_view(view), places=Places.of(root, "t")).blob().read() for document, root in outputs
    )
    assert len(set(steady)) == 1
    assert other not in steady
    assert why


@pytest.mark.parametrize(
    "seen", [['{"a": 1}', '{"a": 2}'], ["a\n", "a\nb\n"], ["10:00:01", "10:00:02"], ["\0a", "\0b"]]
)
def test_output_with_nothing_steady_is_refused(seen):
    with pytest.raises(NoVerdict):
        infer_view(documents(seen), ROOT, TRACES)


@pytest.mark.parametrize(
    ("pattern", "root", "text", "expected"),
    [
        (
            "$LANE_ROOT",
            "/app",
            "/app/a /apple src/app /app.d file:///app in /app.",
            "R/a /apple src/app /app.d file://R in R.",
        ),
        ("-I${LANE_ROOT}/(a|b)", "/c++/x", "-I/c++/x/a -I/cc/x/a", "R -I/cc/x/a"),
        (r"\$LANE_ROOT", "/app", "$LANE_ROOT /app", "R /app"),
    ],
)
def test_the_root_in_a_redact_pattern_matches_that_path_alone(pattern, root, text, expected):
    assert (
        view_of(
            *documents([text]), build_view({"redact": [{"pattern": pattern, "with": "R"}]}), places=Places.of(root, "t")
        ).value
        == expected
    )
