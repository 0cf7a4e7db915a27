"""A reader sees all the old files or all the new files, even if the writer fails."""

import errno
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from file_faults import list_leftover_files, read_visible_files, watch_file_operations
from file_tree import write_file_tree
from publications import (
    NEW_FILES,
    OLD_FILES,
    publish_contents,
    run_with_each_fault,
    simulate_file_system,
)

from newstune.storage.publishing import get_published_path, publish_files, recover_directory

USER_FILES = {"notes.txt": b"notes", "model/card.md": b"card"}
FAULTS = ["kill", "interrupt", "full_disk"]


@pytest.fixture(autouse=True)
def skip_fsync():
    with simulate_file_system():
        yield


def inject_faults(tmp_path, fault, initial_files, unsupported_functions=()):
    """Return a directory for each file operation of a publication, after a fault at it."""
    directory = write_file_tree(tmp_path / "out", initial_files)
    *copies, _ = run_with_each_fault(publish_contents, directory, fault, unsupported_functions)
    assert len(copies) > 10
    return copies


@pytest.mark.parametrize(
    ("fault", "unsupported_functions"),
    [*((fault, []) for fault in FAULTS), ("full_disk", ["link"])],
)
def test_fault_at_every_operation_leaves_one_version(tmp_path, fault, unsupported_functions):
    versions = []
    for directory in inject_faults(tmp_path, fault, OLD_FILES | USER_FILES, unsupported_functions):
        files = read_visible_files(directory)
        versions.append([OLD_FILES | USER_FILES, NEW_FILES | USER_FILES].index(files))
        may_fail_in_cleanup = fault == "full_disk" and versions[-1] == 1
        if fault != "kill" and not may_fail_in_cleanup:
            assert all(path.suffix == ".lock" for path in list_leftover_files(directory))
        moved = directory.rename(directory.with_name("moved"))
        assert read_visible_files(moved) == files
        recover_directory(moved)
        assert (read_visible_files(moved), list_leftover_files(moved)) == (files, [])
        assert (moved / "ensemble").exists() != (moved / "plots").exists()
    assert versions == sorted(versions)
    assert set(versions) == {0, 1}


@pytest.mark.parametrize("fault", FAULTS)
def test_new_directory_is_absent_or_complete(tmp_path, fault):
    for directory in inject_faults(tmp_path, fault, {}):
        assert not directory.exists() or read_visible_files(directory) == NEW_FILES
        publish_contents(directory, OLD_FILES)
        assert read_visible_files(directory) == OLD_FILES
        assert list_leftover_files(directory.parent) == []


@pytest.mark.parametrize("fault", FAULTS)
def test_file_system_without_links_never_mixes_and_recovers(tmp_path, fault):
    unsupported_functions = ["link", "symlink"]
    versions = [OLD_FILES | USER_FILES, NEW_FILES | USER_FILES]
    for directory in inject_faults(tmp_path, fault, OLD_FILES | USER_FILES, unsupported_functions):
        assert any(read_visible_files(directory).items() <= version.items() for version in versions)
        with simulate_file_system(unsupported_functions):
            recover_directory(directory)
        assert read_visible_files(directory) in versions
        assert list_leftover_files(directory) == []


def test_recovery_can_itself_be_killed_at_every_operation(tmp_path):
    original, snapshots = write_file_tree(tmp_path / "out", OLD_FILES), []

    def take_snapshot(event):
        if (original / "best.yaml").is_symlink():
            snapshot = tmp_path / str(len(snapshots)) / "out"
            snapshots.append(shutil.copytree(original, snapshot, symlinks=True))

    with watch_file_operations(take_snapshot):
        publish_contents(original, NEW_FILES)
    first_committed = [read_visible_files(snapshot) for snapshot in snapshots].index(NEW_FILES)
    before_commit, after_commit = snapshots[first_committed - 1 : first_committed + 1]
    for snapshot, expected in [(before_commit, OLD_FILES), (after_commit, NEW_FILES)]:
        for copy in run_with_each_fault(recover_directory, snapshot, "kill"):
            assert read_visible_files(copy) == expected
            recover_directory(copy)
            assert (read_visible_files(copy), list_leftover_files(copy)) == (expected, [])


def test_concurrent_writers_publish_one_after_the_other(tmp_path):
    barrier = threading.Barrier(4)

    def publish_repeatedly(writer):
        barrier.wait()
        for _ in range(5):
            publish_contents(tmp_path / "out", dict.fromkeys(NEW_FILES, str(writer)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(publish_repeatedly, range(4)))
    files = read_visible_files(tmp_path / "out")
    assert (files.keys(), len(set(files.values()))) == (NEW_FILES.keys(), 1)
    assert list_leftover_files(tmp_path) == []


def test_staged_files_are_flushed_before_the_commit(tmp_path, monkeypatch):
    write_file_tree(tmp_path, OLD_FILES)
    flushed_inodes = set()

    def record_flush(descriptor):
        if (tmp_path / "best.yaml").read_bytes() == OLD_FILES["best.yaml"]:
            flushed_inodes.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", record_flush)
    publish_contents(tmp_path, NEW_FILES)
    assert flushed_inodes >= {
        (tmp_path / name).stat().st_ino for name in [*NEW_FILES, "model", "."]
    }


def test_directory_in_place_of_a_file_is_an_error_and_stays(tmp_path):
    files = {"best.yaml/notes.txt": b"notes"}
    with pytest.raises(IsADirectoryError):
        publish_contents(write_file_tree(tmp_path, files), NEW_FILES)
    assert read_visible_files(tmp_path) == files


def test_staged_path_maps_to_its_final_location(tmp_path):
    with publish_files(tmp_path, lambda staged: []) as staging_directory:
        assert get_published_path(staging_directory / "model/pairs") == tmp_path / "model/pairs"
    assert get_published_path(tmp_path / "new/model") == tmp_path / "new/model"


@pytest.fixture
def small_disk(tmp_path):
    """The mount point of a tmpfs of 256 kB."""
    directory = tmp_path / "disk"
    directory.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", directory]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("mounting a tmpfs needs root")
    yield directory
    subprocess.run(["umount", directory], check=True)


def test_full_mount_keeps_the_old_files(small_disk):
    publish_contents(small_disk, OLD_FILES)
    with pytest.raises(OSError, match="No space left"):
        publish_contents(small_disk, NEW_FILES | {"model/weights": bytes(300_000)})
    assert (read_visible_files(small_disk), list_leftover_files(small_disk)) == (OLD_FILES, [])
    publish_contents(small_disk, NEW_FILES)
    assert read_visible_files(small_disk) == NEW_FILES


def test_subdirectory_may_be_a_symlink_to_another_file_system(tmp_path, monkeypatch):
    directory, other_disk = tmp_path / "out", tmp_path / "other disk"
    directory.mkdir()
    other_disk.mkdir()
    (directory / "model").symlink_to(other_disk)
    write_file_tree(directory, OLD_FILES)

    def is_on_other_disk(path):
        return Path(path).parent.resolve() == other_disk

    def restrict_to_one_file_system(function):
        def call_or_raise(source, destination):
            if is_on_other_disk(source) != is_on_other_disk(destination):
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            function(source, destination)

        return call_or_raise

    for name in ("replace", "link"):
        monkeypatch.setattr(os, name, restrict_to_one_file_system(getattr(os, name)))
    snapshots = []
    with watch_file_operations(lambda event: snapshots.append(read_visible_files(directory))):
        publish_contents(directory, NEW_FILES)
    assert all(snapshot in (OLD_FILES, NEW_FILES) for snapshot in snapshots)
    assert read_visible_files(directory) == NEW_FILES
    assert list_leftover_files(tmp_path) == [directory / "model"]
