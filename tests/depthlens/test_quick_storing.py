"""What a job does when its device is quick: rows from other processes, and more parts."""

import pytest

from depthlens.job import rows, storing


@pytest.fixture
def usual(other_project):
    other_project.score(lang=None)
    return other_project.results()


def test_rows_are_the_same_from_a_process_even_if_that_dies(project, usual, monkeypatch):
    answers, start, ask = [], rows.RowPool._start_processes, rows._RowProcess.ask

    def start_and_wait(pool):
        start(pool)
        pool._processes[0]._preparing.join()

    def ask_until_killed(process, *question):
        if len(answers) == 6:
            process._process.kill()
            process._process.wait()
        answers.append(ask(process, *question))
        return answers[-1]

    monkeypatch.setattr("os.process_cpu_count", lambda: 2)
    for name, value in {"BUSY_SECONDS": 0, "BUSY_SHARE": 0}.items():
        monkeypatch.setattr(rows, name, value)
    monkeypatch.setattr(rows.RowPool, "_start_processes", start_and_wait)
    monkeypatch.setattr(rows._RowProcess, "ask", ask_until_killed)
    monkeypatch.setattr(storing, "PART_ROWS", 60)
    project.score(lang=None)

    assert project.results() == usual
    languages = [dict(tables)["predictions"]["language"][0].as_py() for tables in answers[1:]]
    assert len(languages) == 5 and set(languages) == {"python", "go"}
    assert len([*project.warehouse.glob("parts/[!+]*/scores/*")]) == 4  # Of three files, and one.
