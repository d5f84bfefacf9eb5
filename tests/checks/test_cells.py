"""How CSV cells compare."""

import pytest

from lanerunner.data.formats.values import Cell, DecimalCommaCell, Tolerance, as_number, equal


@pytest.mark.parametrize(
    ("value", "number"),
    [
        (Cell("007"), 7),
        (Cell(" -.50 "), -0.5),
        (Cell("+1e3"), 1000),
        (DecimalCommaCell("2,5"), 2.5),
        (DecimalCommaCell("2.5"), 2.5),
        (3, 3),
        *((Cell(text), None) for text in ("", "2,5", "nan", "1_000", "0x10", "5%", "٣")),
        (DecimalCommaCell("1.234,5"), None),
        ("3", None),
        (True, None),
    ],
)
def test_the_number_that_a_value_is(value, number):
    assert as_number(value) == number


def test_a_cell_is_a_number_only_where_that_is_asked_for():
    assert equal(Cell("a"), "a")
    assert not equal(Cell("1"), 1)
    assert equal([{"n": 1}], [{"n": Cell("1.0")}], cells=True)
    assert not equal(Cell("007"), "7", cells=True)
    assert not equal(Cell("1"), True, cells=True)
    assert not equal("1", 1, cells=True)


def test_a_tolerance_holds_cells_to_numbers_and_to_each_other():
    assert equal(Cell("1.04"), 1, Tolerance(0.05))
    assert equal(Cell("1.04"), Cell("1"), Tolerance(0.05))
    assert equal("1,0", DecimalCommaCell("1,04"), Tolerance(0.05))
    assert not equal(Cell("1.06"), 1, Tolerance(0.05))
    assert not equal("1.04", "1", Tolerance(0.05))
