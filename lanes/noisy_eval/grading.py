"""Scores one answer."""

import re


def names_the_sum(row: dict) -> bool:
    return re.findall(r"\d+", row["output"]) == [row["input"]["sum"]]
