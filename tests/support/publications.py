"""Publishing a fixed set of files, with a fault at each file operation in turn."""

import errno
import os
import pickle
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

from file_faults import run_with_fault
from file_tree import write_file_tree

from newstune.storage.publishing import publish_files

OLD_FILES = {"best.yaml": b"old", "model/weights": b"old weights", "ensemble/weights": b"stale"}
NEW_FILES = {"best.yaml": b"new", "model/weights": b"new weights", "plots/added/a.png": b"added"}


def publish_contents(directory, files=NEW_FILES):
    managed_files = list(map(Path, OLD_FILES | NEW_FILES))
    with publish_files(directory, lambda staged: managed_files) as staging_directory:
        write_file_tree(staging_directory, files)


@contextmanager
def simulate_file_system(unsupported_functions=()):
    """Make the named functions of `os` fail, and skip fsync, which dominates the run time."""

    def raise_unsupported(*arguments, **keywords):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    with ExitStack() as patches:
        patches.enter_context(patch.object(os, "fsync", lambda descriptor: None))
        for name in unsupported_functions:
            patches.enter_context(patch.object(os, name, raise_unsupported))
        yield


def run_with_each_fault(action, directory, fault, unsupported_functions=()):
    """Call `action` on one copy of `directory` for each file operation, with `fault` at it.

    Args:
        action: A picklable function of the directory.
        directory: The initial state. It need not exist.
        fault: A fault of `run_with_fault`.
        unsupported_functions: The names for `simulate_file_system`.

    Returns:
        The copies, in the order of the operations. The last one had no fault.
    """
    arguments = (action, directory, fault, unsupported_functions)
    if fault != "kill":
        return _run_on_copies(*arguments)
    # Each kill forks, which is slow in a process that has imported torch.
    request = pickle.dumps(arguments)
    command = [sys.executable, __file__]
    process = subprocess.run(command, input=request, stdout=subprocess.PIPE, check=True)
    return pickle.loads(process.stdout)


def _run_on_copies(action, directory, fault, unsupported_functions):
    copies = []
    for index in count():
        copy = directory.parent / f"copy-{index}" / directory.name
        copy.parent.mkdir(parents=True)
        if directory.exists():
            shutil.copytree(directory, copy, symlinks=True)
        copies.append(copy)
        with simulate_file_system(unsupported_functions):
            if not run_with_fault(partial(action, copy), fault, index):
                break
    return copies


if __name__ == "__main__":
    pickle.dump(_run_on_copies(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
