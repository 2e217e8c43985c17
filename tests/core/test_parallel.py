import time

from napari_lymphcad.core.parallel import in_order


def test_results_come_in_order_and_closing_drops_the_rest():
    started = []

    def work(item):
        started.append(item)
        time.sleep(0.02 * (item % 2 == 0))
        return item

    results = in_order(work, range(100), workers=2)
    assert [next(results) for _ in range(4)] == [0, 1, 2, 3]
    results.close()
    assert len(started) <= 9
