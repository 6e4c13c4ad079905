"""A bundle is replaced under its readers."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

import edgekiln
from edgekiln.errors import BundleError
from edgekiln.runtime.swap import install_bundle


@pytest.fixture
def two(project):
    """With different files."""
    places = ("test_resnet/engines/onnxruntime", "squeezenet1_1/engines/openvino")
    return [next(project.glob(f"build/models/{place}/*/")) for place in places]


def test_reader_always_gets_a_whole_bundle(two, tmp_path):
    install_bundle(two[0], tmp_path)
    seen = set()
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(lambda: [install_bundle(source, tmp_path) for source in two * 20]) for _ in "ab"]
        while not all(writer.done() for writer in writers):
            seen.add(edgekiln.load(tmp_path, threads=1).manifest.model)
    assert all(writer.result() for writer in writers) and seen and seen <= {"test_resnet", "squeezenet1_1"}


def test_writer_that_dies_at_any_copy_leaves_a_bundle_that_loads(two, tmp_path, monkeypatch):
    copy, survivors = shutil.copyfile, []
    for fatal in count():
        install_bundle(two[0], tmp_path)
        calls = count()

        def copy_or_die(*paths, fatal=fatal, calls=calls):
            if next(calls) == fatal:
                raise KeyboardInterrupt
            return copy(*paths)

        try:
            with monkeypatch.context() as patch:
                patch.setattr(shutil, "copyfile", copy_or_die)
                install_bundle(two[1], tmp_path)
            break
        except KeyboardInterrupt:
            survivors.append(edgekiln.load(tmp_path, threads=1).manifest.model)
    assert set(survivors) == {"test_resnet", "squeezenet1_1"}
    assert {path.name for path in tmp_path.iterdir()} - {".lock"} == {path.name for path in two[1].iterdir()}


def test_users_file_is_kept_where_a_new_engine_would_land(two, tmp_path):
    install_bundle(two[0], tmp_path)
    (tmp_path / "engine.xml").write_text("mine")
    with pytest.raises(BundleError, match="not part of a bundle"):
        install_bundle(two[1], tmp_path)
    assert (tmp_path / "engine.xml").read_text() == "mine"
