"""Each test file has a cluster of its own."""

from collections.abc import Iterator

import pytest

from cluster import Cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        started.start_api()
        yield started
    finally:
        started.stop()
