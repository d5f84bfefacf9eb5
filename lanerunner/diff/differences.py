"""The entry points of the diffs."""

from lanerunner.diff.lines import describe_lines, line_differences
from lanerunner.diff.outputs import as_json, describe_bytes
from lanerunner.diff.values import Difference, Labels, differences, reordered, same_spelling

__all__ = [
    "Difference",
    "Labels",
    "as_json",
    "describe_bytes",
    "describe_lines",
    "differences",
    "line_differences",
    "reordered",
    "same_spelling",
]
