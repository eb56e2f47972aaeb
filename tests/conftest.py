"""The garbage collector is tuned as in Berth. By default it takes a fifth of the tests' CPU."""

from berth.service import memory


def pytest_sessionstart():
    memory.collect_rarely()


def pytest_collection_finish():
    memory.settle()
