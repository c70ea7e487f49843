import tracemalloc

import pytest

from abm import InputError
from abm.io import files


def test_memory_follows_the_file_and_not_the_limit(tmp_path):
    (path := tmp_path / "small.csv").write_text("a,b")
    files.read_text(path, 10)
    tracemalloc.start()
    text = files.read_text(path, 2**30)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert text == "a,b"
    assert peak < 2**22


@pytest.mark.parametrize("limit", [10, 2**20, 2**21 + 5])
def test_a_file_is_read_whole_up_to_the_limit_and_refused_past_it(tmp_path, limit):
    (path := tmp_path / "large.csv").write_text("x" * limit)
    assert len(files.read_text(path, limit)) == limit
    path.write_text("x" * (limit + 1))
    with pytest.raises(InputError, match="larger than the limit"):
        files.read_text(path, limit)
