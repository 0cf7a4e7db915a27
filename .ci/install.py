"""Run `pip install` with uv, which is several times faster, and with pip's configuration.

Usage: python .ci/install.py ARGUMENT...

uv does not read pip's configuration files or PIP_* variables, so they are translated to its
options. If one of them has no translation, such as a proxy, pip itself installs.
"""

import ast
import os
import subprocess
import sys

PIP_COMMAND = [sys.executable, "-m", "pip"]
UV_COMMAND = [sys.executable, "-m", "uv"]
CONFIG_SECTIONS = ("global", "install", ":env:")  # in order of increasing precedence
UV_OPTIONS_BY_PIP_KEY = {
    "cert": "--cert",
    "extra-index-url": "--extra-index-url",
    "find-links": "--find-links",
    "index-url": "--default-index",
    "trusted-host": "--allow-insecure-host",
}
TIMEOUT_KEYS = {"default-timeout", "timeout"}
IGNORED_KEYS = {"disable-pip-version-check", "no-cache-dir", "progress-bar", "root-user-action"}


def read_pip_config() -> dict[str, str]:
    """Return the value of each key that is configured for `pip install`."""
    lines = subprocess.check_output([*PIP_COMMAND, "config", "list"], text=True).splitlines()
    config = {}
    for section in CONFIG_SECTIONS:
        for line in lines:
            if line.startswith(f"{section}."):
                key, _, value = line.removeprefix(f"{section}.").partition("=")
                config[key] = ast.literal_eval(value)
    return config


def build_install_command(pip_config: dict[str, str]) -> list[str]:
    """Return uv's command for `pip_config`, or pip's if uv has no option for one of its keys."""
    if pip_config.keys() - UV_OPTIONS_BY_PIP_KEY.keys() - TIMEOUT_KEYS - IGNORED_KEYS:
        return [*PIP_COMMAND, "install", "--no-compile"]
    # pip, too, takes the best version of all indexes.
    command = [*UV_COMMAND, "pip", "install", "--index-strategy=unsafe-best-match"]
    for key, option in UV_OPTIONS_BY_PIP_KEY.items():
        value = pip_config.get(key, "")
        items = [value] if key == "cert" else value.split()
        command += [f"{option}={item}" for item in items if item]
    return command


def main() -> None:
    pip_config = read_pip_config()
    for key in TIMEOUT_KEYS & pip_config.keys():
        os.environ.setdefault("UV_HTTP_TIMEOUT", str(round(float(pip_config[key]))))
    os.execv(sys.executable, [*build_install_command(pip_config), *sys.argv[1:]])


if __name__ == "__main__":
    main()
