"""The view that `init` proposes makes the outputs that it saw agree, and those of another day and place too."""

import pytest

from lanerunner.errors import NoVerdict
from lanerunner.files.blob import Blob, Document
from lanerunner.views.steadying import steadying
from lanerunner.views.view import view_of

TRACES = {"/home/my app": "the project's own path", "abc1234": "the git revision", "2026-01-02": "today's date"}


def documents(texts):
    return [Document("stdout", Blob(text.encode())) for text in texts]


@pytest.mark.parametrize(
    ("seen", "later", "regressed"),
    [
        (['{"n": 1, "at": 5}', '{"n": 1, "at": 6}'], '{"n": 1, "at": 7}', '{"n": 2, "at": 5}'),
        (["[1, 2, 3]", "[3, 1, 2]"], "[2, 1, 3]", "[1, 2, 4]"),
        (['{"n": 1, "in": "/home/my app"}'] * 2, '{"n": 1, "in": "/srv"}', '{"n": 2, "in": "/srv"}'),
        (["3 passed in 0.5s", "3 passed in 0.7s"], "3 passed in 12s", "2 passed in 0.5s"),
        (["job 17 ok", "job 18 ok"], "job 9 ok", "job 17 failed"),
        (["in /home/my app at abc1234: ok"] * 2, "in /srv/x at 0123def: ok", "in /home/my app at abc1234: no"),
        (["/home/my app/a.py: 1\n2026-01-02 ok"] * 2, "/x/y/a.py: 1\n2027-03-04 ok", "/x/b.py: 1\n2026-01-02 ok"),
    ],
)
def test_the_view_drops_what_moves_and_keeps_the_rest(seen, later, regressed):
    view, why = steadying(documents(seen), TRACES)
    *steady, other = (view_of(document, view).blob().read() for document in documents([*seen, later, regressed]))
    assert len(set(steady)) == 1
    assert other not in steady
    assert why


@pytest.mark.parametrize(
    "seen", [['{"a": 1}', '{"a": 2}'], ["a\n", "a\nb\n"], ["10:00:01", "10:00:02"], ["\0a", "\0b"]]
)
def test_output_with_nothing_steady_is_refused(seen):
    with pytest.raises(NoVerdict):
        steadying(documents(seen), TRACES)
