"""`pytest --lanes`. Unless that flag is given or a lane's spec is named, this adds two options and imports nothing."""

import re
from pathlib import Path

import pytest

_SPEC = r"(?:^|/)cases\.ya?ml(?:::|$)"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lanerunner")
    group.addoption("--lanes", action="store_true", help="also run the project's contract lanes, an item per case")
    group.addoption("--lanes-allow-infra", action="store_true", help="report infra as xfail, not as a failure")


def _named_specs(config: pytest.Config) -> list[str]:
    return [argument for argument in config.args if re.search(_SPEC, argument)]


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("--lanes") or _named_specs(config):
        from lanerunner.pytest_items import SharedBuilds, SkipGuard

        config.pluginmanager.register(SkipGuard())
        config.pluginmanager.register(SharedBuilds(config))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """A spec that the command line names, as a node id does."""
    if re.search(_SPEC, file_path.name) and parent.session.isinitpath(file_path):
        from lanerunner.pytest_items import named_lane

        return named_lane(file_path, parent)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    """First, so that -k and -m select among the cases too."""
    specs = _named_specs(session.config)
    if specs:
        from lanerunner.pytest_items import collect_dropped

        items.extend(collect_dropped(session, specs))
    elif session.config.getoption("--lanes"):
        from lanerunner.pytest_items import collect

        items.extend(collect(session))
