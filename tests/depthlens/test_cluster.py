"""A real scheduler and real worker processes, on 127.0.0.1."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import distributed
import psutil
import pytest
import tiny

from depthlens.job import storing
from inference import cluster


@pytest.fixture
def two_workers(tmp_path):
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        )
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += [
            "--host=127.0.0.1",
            "--dashboard-address=127.0.0.1:0",
            "--no-nanny",
            "--nthreads=1",
        ]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.wait)
            stack.callback(worker.kill)
        scheduler.wait_for_workers(2, timeout=120)
        yield scheduler.scheduler_address, workers


def test_rows_survive_a_killed_worker_and_no_disk_is_shared(
    project, other_project, two_workers, tiny_model, tmp_path, monkeypatch
):
    address, workers = two_workers
    model, lens = shutil.copytree(tiny_model, tmp_path / "model"), tmp_path / "lens"
    tiny.random_lens(tiny.load_network(model)).save(lens)
    for each in (project, other_project):
        tiny.write_code(each.source, files=30)
    other_project.infer(model=model, lens=lens)

    score, add, stored = cluster.Cluster.run, storing.ResultStore.add, []

    def score_without_folders(*arguments):
        shutil.rmtree(model)
        shutil.rmtree(lens)
        return score(*arguments)

    def add_and_kill(*arguments):
        add(*arguments)
        stored.append(True)
        if len(stored) == 15:
            workers[0].kill()

    monkeypatch.setattr(cluster.Cluster, "run", score_without_folders)
    monkeypatch.setattr(storing.ResultStore, "add", add_and_kill)
    project.infer(model=model, lens=lens, scheduler=address)
    assert workers[0].wait() == -9 and len(stored) == 30
    assert project.results() == other_project.results()


def test_local_workers_give_the_same_rows_and_listen_on_loopback_only(project, other_project):
    job, addresses = project.start(workers=2), set()
    while job.poll() is None:
        with suppress(psutil.Error):
            parent = psutil.Process(job.pid)
            for process in [parent, *parent.children(recursive=True)]:
                addresses |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
        time.sleep(0.1)
    assert job.returncode == 0, job.communicate()
    assert addresses == {"127.0.0.1"}
    other_project.infer()
    assert project.results() == other_project.results()


def test_an_unreachable_scheduler_leaves_no_run(project, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "Cannot reach" in project.refusal(scheduler=f"127.0.0.1:{closed.getsockname()[1]}")
    assert project.value("select count(*) from runs") == 0


def test_a_lost_scheduler_is_one_line(project, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as empty:
        monkeypatch.setattr(storing.ResultStore, "publish_if_due", lambda _: empty.close())
        assert "The cluster failed" in project.refusal(scheduler=empty.scheduler_address)
