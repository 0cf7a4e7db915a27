"""Check that each way of installing HEAD runs both searches outside the checkout.

    python benchmarks/installs.py [wheel] [sdist] [git] [zip]

Each source is installed with pip into a new virtual environment. The environment reuses the
dependencies of the running interpreter, but cannot import the checkout. Uncommitted changes are not
included. The script exits with an error at the first check that fails.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCE_KINDS = ("wheel", "sdist", "git", "zip")
ARGUMENTS_BY_SEARCH = {
    "profiler": "--trials 1 --seeds 1 --set fixed.epochs=1 --set finalists=1",
    "weights": "--profiler profiler --method sweep --tune-on dev --seeds 1 "
    "--set models.triggers.epochs=1 --set models.pairs.epochs=2",
}
PRINT_PACKAGE_PATHS_PROGRAM = """
import newstune.cluster, newstune.ilp, newstune.models, newstune.search
for package in (newstune, newstune.cluster, newstune.ilp, newstune.models, newstune.search):
    print(*package.__path__, sep="\\n")
"""


def run_command(command, directory):
    """Run `command` in `directory`, and return its stdout. Exit with its output if it fails."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {
        "MLFLOW_TRACKING_URI": f"sqlite:///{directory}/mlflow.db",
        "NEWSTUNE_CACHE": str(directory / "cache"),
        "RAY_ADDRESS": "local",
    }
    result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    if result.returncode:
        output = result.stdout + result.stderr
        sys.exit(f"{output}\n{' '.join(map(str, command))} exited with {result.returncode}")
    return result.stdout


def build_requirement(kind, directory):
    """Create the source `kind` of HEAD in `directory`, and return pip's argument for it."""
    if kind == "git":
        commit = run_command(["git", "-C", ROOT, "rev-parse", "HEAD"], directory).strip()
        return f"git+{ROOT.as_uri()}@{commit}"
    archive_path = directory / f"newstune.{'zip' if kind == 'zip' else 'tar'}"
    archive_options = ["--prefix=source/", f"--output={archive_path}"]
    run_command(["git", "-C", ROOT, "archive", *archive_options, "HEAD"], directory)
    if kind == "zip":
        return archive_path
    shutil.unpack_archive(archive_path, directory)
    build_program = f"from setuptools import build_meta; build_meta.build_{kind}('../dist')"
    run_command([sys.executable, "-c", build_program], directory / "source")
    shutil.rmtree(directory / "source")
    (distribution_path,) = (directory / "dist").iterdir()
    return distribution_path


def create_environment(directory):
    """Create a virtual environment that sees this interpreter's packages, except newstune."""
    venv.create(directory, symlinks=True)
    dependencies_directory = directory / "dependencies"
    dependencies_directory.mkdir()
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if "newstune" not in path.name and path.name != "__pycache__":
            (dependencies_directory / path.name).symlink_to(path)
    site_packages = Path(sysconfig.get_path("purelib", vars={"base": directory}))
    (site_packages / "dependencies.pth").write_text(str(dependencies_directory))


def check_install(kind, directory):
    """Install the source `kind` under `directory`, and run both searches there."""
    environment_directory = directory / "venv"
    create_environment(environment_directory)
    python = environment_directory / "bin/python"
    requirement = build_requirement(kind, directory)
    run_command([python, "-m", "pip", "install", "--quiet", requirement], directory)

    working_directory = directory / "project"
    working_directory.mkdir()
    package_paths = run_command([python, "-c", PRINT_PACKAGE_PATHS_PROGRAM], working_directory)
    for path in package_paths.splitlines():
        if not Path(path).resolve().is_relative_to(environment_directory):
            sys.exit(f"{kind}: newstune must be imported from {environment_directory}, got {path}")

    program = environment_directory / "bin/newstune"
    for search, arguments in ARGUMENTS_BY_SEARCH.items():
        options = ["--corpus", "sample", "--out", search, *arguments.split()]
        run_command([program, "search", search, *options], working_directory)
        for filename in ("best.yaml", "summary.json", "report.html", "model/model.json"):
            if not (working_directory / search / filename).is_file():
                sys.exit(f"{kind}: the {search} search did not write {filename}")
    evaluate_command = [program, "evaluate", "weights", "--json"]
    score = json.loads(run_command(evaluate_command, working_directory))["avg"]
    if not 0 < score <= 100:
        sys.exit(f"{kind}: the pipeline's `avg` score must be in (0, 100], got {score}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("kinds", nargs="*", choices=SOURCE_KINDS, help="by default, all four")
    for kind in parser.parse_args().kinds or SOURCE_KINDS:
        start_time = time.monotonic()
        with tempfile.TemporaryDirectory() as directory:
            check_install(kind, Path(directory).resolve())
        print(f"{kind}: both searches ran ({time.monotonic() - start_time:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
