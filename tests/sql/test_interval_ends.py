"""Two unlike files give intervals wider than what is possible, so every end has to be held."""

import pytest
from typed_rows import add_run, row

from warehouse import reader
from warehouse.layout import Warehouse

EARLY, LATE = row(depth=1), row(depth=4)
EARLY_MISS, LATE_MISS = row(correct=False, depth=1), row(correct=False, depth=4)
GOOD, POOR = [EARLY, EARLY, EARLY, LATE_MISS], [LATE, *[EARLY_MISS] * 3]


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    store = Warehouse(tmp_path_factory.mktemp("ends"))
    steady, changing = row(layer_ids=[0, 0, 0, 0]), row(layer_ids=[0, 1, 0, 1])
    mixed = {("go", "x"): GOOD, ("go", "y"): POOR, ("c", "v"): GOOD, ("c", "w"): POOR}
    add_run(store, mixed, "a")
    add_run(store, {("go", "x"): POOR, ("go", "y"): GOOD}, "b")
    add_run(store, {("go", "x"): [steady], ("go", "y"): [changing]}, "exits")
    return reader.connect(store)


@pytest.mark.parametrize(
    ("name", "rows", "ends"),
    [
        ("top1", "accuracy where run = 'a'", (0, 1)),
        (
            "difference",
            "run_differences where other_run = 'b' and run = 'a' and metric = 'top1'",
            (-1, 1),
        ),
        ("difference", "language_differences where run = 'a' and metric = 'top1'", (-1, 1)),
        ("gap", "depth_gaps where run = 'a'", (-3, 3)),
        ("mean_layers", "early_exit where run = 'exits' and patience = 2", (2, 4)),
    ],
)
def test_an_interval_ends_where_the_possible_values_do(connection, name, rows, ends):
    query = f"select distinct {name}_low, {name}_high from {rows} and scope = 'all'"
    assert connection.sql(query).fetchall() == [ends]


def test_a_difference_in_bits_has_no_such_end(connection):
    query = (
        "select as_difference('bits_per_byte', -7), as_metric('bits_per_byte', 7), as_change(null)"
    )
    assert connection.sql(query).fetchall() == [(-7, 7, None)]
