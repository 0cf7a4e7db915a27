"""Three machines with sshd, each in network, mount and PID namespaces of its own.

Use it only inside `unshare --pid --net --mount --fork --mount-proc`. Nothing here has a route
out, and `ray stop` sees only its own machine's processes.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import suppress
from pathlib import Path

import psutil
from huggingface_hub.constants import HF_HOME
from polling import wait_until

ADDRESSES = HEAD, *WORKERS = ["10.77.0.2", "10.77.0.3", "10.77.0.4"]
UNSHARE_COMMAND = ["unshare", "--pid", "--net", "--mount", "--fork", "--mount-proc", "--kill-child"]

_BOOT_SCRIPT = """
until ip link set {name} up 2> /dev/null; do sleep 0.1; done
ip link set lo up; ip address add {address}/24 dev {name}; ip route add default via 10.77.0.1
mount --bind {home}/passwd /etc/passwd; mount -t tmpfs tmpfs /tmp/ray
/usr/sbin/sshd -D -e -f /dev/null -h {key} -o PidFile=none -o StrictModes=no -o UsePAM=no \
  -o AuthorizedKeysFile={key}.pub -o PasswordAuthentication=no 2> {home}/sshd.log &
wait
"""
# Each machine's venv imports the test's packages through a .pth file, since there is no network.
# Its `ray` script declares one CPU and, on a worker, one logical GPU.
_ENTRY_POINT_TEMPLATE = """#!{python}
import os
import sys
from {module} import {function} as main
if sys.argv[1:2] == ["start"]:
    os.environ["NEWSTUNE_SIMULATED_GPUS"] = "1"
    sys.argv += ["--num-cpus=1", "--object-store-memory=200000000"]
    sys.argv += ["--num-gpus=1"] * ("--head" not in sys.argv)
sys.exit(main())
"""
_ENTRY_POINTS = {"ray": ("ray.scripts.scripts", "main"), "mlflow": ("mlflow.cli", "cli")}


def run_shell(command):
    subprocess.run(command, shell=True, check=True)


class SshCluster:
    """A head and two workers on a private bridge, with their homes under `directory`."""

    def __init__(self, directory):
        assert os.getpid() < 100, "not inside a PID namespace of its own"
        self.directory = directory
        self.key_path = directory / "key"
        self.config_path = directory / "cluster.yaml"
        self._processes = {}
        run_shell(f"ssh-keygen -q -t ed25519 -N '' -f {self.key_path}")
        run_shell(
            "mount -t tmpfs tmpfs /run; mkdir -p /run/sshd /tmp/ray; mount -t tmpfs tmpfs /tmp/ray"
        )
        run_shell("ip link set lo up; ip link add lan type bridge; ip link set lan up")
        run_shell("ip address add 10.77.0.1/24 dev lan")
        for index, address in enumerate(ADDRESSES):
            self._prepare_home(self.get_home(address))
            self._boot_machine(f"node{index}", address)
        for address in ADDRESSES:
            wait_until(lambda address=address: self.run_ssh(address, "true").returncode == 0)

    def get_home(self, address):
        return self.directory / address

    def _prepare_home(self, home):
        environment = home / "newstune-venv"
        venv.create(environment, symlinks=True)
        packages = sysconfig.get_path("purelib", vars={"base": environment})
        Path(packages, "test_packages.pth").write_text(sysconfig.get_path("purelib"))
        shutil.copy(Path(__file__).with_name("sitecustomize.py"), packages)
        for name, (module, function) in _ENTRY_POINTS.items():
            script = _ENTRY_POINT_TEMPLATE.format(
                python=environment / "bin/python", module=module, function=function
            )
            (environment / "bin" / name).write_text(script)
            (environment / "bin" / name).chmod(0o755)
        (home / "passwd").write_text(
            f"root::0:0::{home}:/bin/bash\nsshd:x:99:99::/run/sshd:/bin/false\n"
        )
        variables = f"HF_HOME={HF_HOME} HF_HUB_OFFLINE=1 PIP_NO_INDEX=1 OMP_NUM_THREADS=1"
        variables += " RAY_idle_worker_killing_time_threshold_ms=3600000"  # see conftest.py
        if font_cache_directory := os.environ.get("MPLCONFIGDIR"):
            variables += f" MPLCONFIGDIR={shlex.quote(font_cache_directory)}"
        (home / ".bashrc").write_text(f"export {variables}\n")

    def _boot_machine(self, name, address):
        boot_script = _BOOT_SCRIPT.format(
            name=name, address=address, home=self.get_home(address), key=self.key_path
        )
        process = self._processes[address] = subprocess.Popen(
            [*UNSHARE_COMMAND, "bash", "-c", boot_script]
        )
        parent_namespace = Path("/proc/self/ns/net").readlink()
        wait_until(lambda: Path(f"/proc/{process.pid}/ns/net").readlink() != parent_namespace)
        run_shell(f"ip link add to-{name} type veth peer name {name} netns {process.pid}")
        run_shell(f"ip link set to-{name} master lan up")

    def run_ssh(self, address, command):
        options = [
            "-i",
            self.key_path,
            "-oStrictHostKeyChecking=no",
            "-oUserKnownHostsFile=/dev/null",
        ]
        return subprocess.run(
            ["ssh", *options, f"root@{address}", command], capture_output=True, text=True
        )

    def power_off(self, address):
        self._processes[address].kill()

    def kill_ssh_clients(self):
        """Kill every `ssh` of this PID namespace, including those that multiplex connections."""
        for process in psutil.process_iter(["name"]):
            if process.info["name"] == "ssh":
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def build_ray_command(*arguments):
    return [sys.executable, "-m", "ray.scripts.scripts", *map(str, arguments)]
