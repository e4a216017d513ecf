from concurrent.futures import ThreadPoolExecutor

from typed_rows import add_run, row

from warehouse import reader
from warehouse.layout import Warehouse


def test_warehouses_that_share_a_database_stay_apart(tmp_path):
    stores = {count: Warehouse(tmp_path / f"it's {count}") for count in (1, 2, 3)}
    for count, store in stores.items():
        add_run(store, {("go", "a"): [row()] * count})

    def predictions(count):
        return reader.fetch(stores[count], "select count(*) from predictions")[1][0][0]

    assert reader.fetch(stores[1], "from predictions", runs=[])[1] == []
    with ThreadPoolExecutor(3) as threads:
        assert [*threads.map(predictions, [*stores] * 5)] == [*stores] * 5
