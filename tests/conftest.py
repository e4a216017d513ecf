import gc
import os

import completed
import distributed
import pytest
import tiny
import torch
from projects import Project


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    """No test touches the user's lens cache, token or warehouse."""
    os.environ["DEPTHLENS_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    os.environ["DEPTHLENS_WAREHOUSE"] = str(tmp_path_factory.mktemp("unused"))


@pytest.fixture(scope="module", autouse=True)
def _quick_collections():
    """Every job collects garbage, and would take a quarter of a second over the imports alone."""
    gc.freeze()
    yield
    gc.unfreeze()  # Or Triton reports its objects as leaked when the tests end.


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return tiny.save_model(tmp_path_factory.mktemp("tiny-gpt2"))


@pytest.fixture(scope="session")
def trained_model(tmp_path_factory):
    return completed.save_trained_model(tmp_path_factory.mktemp("trained"))


@pytest.fixture(scope="module")
def scheduler():
    threads = torch.get_num_threads()  # The worker is in this process, and sets them.
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, processes=False, **addresses) as cluster:
        yield cluster.scheduler_address
    torch.set_num_threads(threads)


@pytest.fixture
def project(tmp_path, tiny_model):
    return Project(tmp_path, tiny_model)


@pytest.fixture
def other_project(tmp_path, tiny_model):
    """The same code and model, with a warehouse of its own."""
    return Project(tmp_path / "other", tiny_model)
