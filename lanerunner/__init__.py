"""lanerunner: one runner for contract lanes.

    import lanerunner

    report = lanerunner.run_lanes(lanerunner.load_project("."), ["public_demo"])

The names in `__all__` are the public API. They load on first use, so importing the package costs nothing.
"""

from lanerunner.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lanerunner.api import (
        CaseResult,
        Cause,
        LaneResult,
        LanerunnerError,
        Location,
        Problem,
        Project,
        Report,
        SpecError,
        Status,
        load_project,
        render_report,
        run_lanes,
    )

__all__ = [
    "CaseResult",
    "Cause",
    "LaneResult",
    "LanerunnerError",
    "Location",
    "Problem",
    "Project",
    "Report",
    "SpecError",
    "Status",
    "__version__",
    "load_project",
    "render_report",
    "run_lanes",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'lanerunner' has no attribute {name!r}")
    from lanerunner import api

    return getattr(api, name)
