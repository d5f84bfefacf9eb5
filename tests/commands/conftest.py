"""A real Dask cluster on loopback."""

import pytest


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    folder = str(tmp_path_factory.mktemp("worker"))
    workers = {"n_workers": 1, "threads_per_worker": 2, "local_directory": folder, "env": {"TMPDIR": folder}}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(scheduler_port=0, **loopback, **workers) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client
