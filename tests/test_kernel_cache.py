"""A kernel runs whatever has happened to its cache."""

import importlib.util
import sys

import pytest
from numba.core import caching

SOURCE = "from belieftrees._utils.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def imported(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    (path := tmp_path / "doubling.py").write_text(SOURCE)

    def call():
        spec = importlib.util.spec_from_file_location("doubling", path)
        monkeypatch.setitem(
            sys.modules, "doubling", module := importlib.util.module_from_spec(spec)
        )
        spec.loader.exec_module(module)
        return module.double

    return call


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_an_empty_file_costs_one_compilation(imported, tmp_path, pattern):
    imported()(1)
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(b"")
    assert imported()(2) == 4
    assert (again := imported())(3) == 6
    assert sum(again.stats.cache_hits.values()) == 1


def test_a_full_disk_leaves_the_kernel_uncached(imported, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_open_for_write", full)
    assert imported()(2) == 4
