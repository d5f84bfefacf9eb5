"""`pytest --lanes`. Without that flag this adds two options, and imports nothing."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lanerunner")
    group.addoption("--lanes", action="store_true", help="also run the project's contract lanes, an item per case")
    group.addoption("--lanes-allow-infra", action="store_true", help="report infra as xfail, not as a failure")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    """First, so that -k and -m select among the cases too."""
    if session.config.getoption("--lanes"):
        from lanerunner.pytest_items import collect

        items.extend(collect(session))
