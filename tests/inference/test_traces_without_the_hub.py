"""The Attention page runs a stored run's model, whatever has become of the Hub."""

import shutil
import threading

import pytest

from depthlens.app import show_window
from reports import ReportError
from warehouse.layout import Warehouse


@pytest.fixture
def stored(hub, project, tiny_model, monkeypatch):
    monkeypatch.setattr("depthlens.tracing.tracer._latest", {})
    hub.publish("lab/tiny", tiny_model)
    project.score(run="r", model="lab/tiny", files=1, predictions=2)
    return Warehouse(project.warehouse)


def test_a_hub_that_hangs_is_given_up_for_the_cache(stored, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr("inference.folders.HUB_SECONDS", 0.1)
    monkeypatch.setattr("model_hub.Handler.reply", lambda *_: released.wait(60))
    try:
        assert show_window(stored, "r", "ab").length == 3
    finally:
        released.set()


def test_a_hub_that_refuses_is_a_message(hub, stored, tmp_path):
    shutil.rmtree(tmp_path / "hub-cache")
    del hub.repositories["lab/tiny"]
    with pytest.raises(ReportError, match="lab/tiny"):
        show_window(stored, "r", "abc")
