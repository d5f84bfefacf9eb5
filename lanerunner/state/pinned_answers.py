"""What the passing rows answered when they were pinned here, for a red to show.

The pin holds no answers, so another checkout has none. They lie in the cache: where they are lost, the verdicts stand.
"""

import json
from collections.abc import Mapping

from lanerunner.files.cache import Cache
from lanerunner.masking.sinks import TextSink
from lanerunner.model import Project


def keep_answers(
    project: Project, lane: str, case_id: str, pinned_rows: str, answers: Mapping[str, str], sink: TextSink
) -> None:
    """`pinned_rows` is a digest of the outcomes that these answers had."""
    masked = dict(zip(answers, sink.hide_output(list(answers.values())), strict=True))
    Cache(project.state).put(f"answers {lane}:{case_id}", json.dumps(masked).encode(), pinned_rows.encode())


def kept_answers(project: Project, lane: str, case_id: str, pinned_rows: str) -> Mapping[str, str]:
    """By a digest of the row's key. Empty unless they are those of the outcomes with this digest."""
    return dict(json.loads(Cache(project.state).get(f"answers {lane}:{case_id}", pinned_rows.encode()) or b"{}"))
