import os

import pytest

from flow_lsp.cli.forking import forked_map


def test_work_is_shared_and_comes_back_in_order():
    results = list(forked_map(lambda n: (n, os.getpid(), bytes(50_000)), range(20), 3))
    assert [number for number, _, _ in results] == list(range(20))
    assert len({process for _, process, _ in results}) == 3


def test_what_a_lost_worker_owed_is_done_here():
    parent = os.getpid()

    def work(number):
        return os._exit(1) if number == 3 and os.getpid() != parent else number

    assert list(forked_map(work, range(8), 2)) == list(range(8))


def test_an_exception_is_raised_in_its_place():
    results = forked_map(lambda number: 1 / (3 - number), range(8), 2)
    assert [next(results) for _ in range(3)] == [1 / 3, 1 / 2, 1]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_no_worker_outlives_a_reader_that_stops():
    results = forked_map(lambda _: (os.getpid(), bytes(100_000)), range(100), 2)
    _, (worker, _) = next(results), next(results)
    results.close()
    with pytest.raises(ChildProcessError):
        os.waitpid(worker, os.WNOHANG)
