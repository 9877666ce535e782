import lzma
import sys
from importlib import import_module

import pytest

from tests.logs.test_reading import Watcher


def zstd(data):
    """In two frames, as when several files were joined."""
    module = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    return module.compress(data[:5]) + module.compress(data[5:])


@pytest.mark.parametrize(
    ("suffix", "pack"), [("zst", zstd), ("lzma", lambda data: lzma.compress(data, lzma.FORMAT_ALONE))]
)
def test_the_rest_of_a_rotated_and_packed_log_is_read(tmp_path, suffix, pack):
    log = tmp_path / "app.log"
    log.write_text("INFO started\n")
    watcher = Watcher(log)
    watcher.run()
    (tmp_path / f"app.log.1.{suffix}").write_bytes(pack(log.read_bytes() + b"FATAL out of memory\n"))
    log.write_text("INFO started again\n")
    assert watcher.run() == ["FATAL out of memory", "INFO started again"]


@pytest.mark.parametrize("spoil", [lambda data: data[:-3], lambda data: b"not zstd"], ids=["cut", "other"])
def test_a_damaged_zstd_file_is_an_error_that_names_it(folder, spoil):
    folder.write({"a.zst": spoil(zstd(b"INFO started\n" * 50))})
    outcome = folder.reach("logs", "group", "a.zst")
    assert (outcome.code != 0, "a.zst" in outcome.err, "bug" in outcome.err) == (True, True, False)
