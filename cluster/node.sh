#!/usr/bin/env bash
# Sets up and starts one machine of a cluster. The cluster files call it:
#
#   node.sh install | head | worker HEAD_ADDRESS
#
# `install` also installs what NEWSTUNE_PIP_EXTRAS lists, such as plugins: pip requirements, or
# directories relative to the home directory, separated by spaces. A directory is built without
# build isolation, so a build backend other than setuptools must be installed beforehand.
set -euo pipefail

script=$(realpath "$0")
source_directory=$(dirname "$(dirname "$script")")
venv=~/newstune-venv

install_packages() {
  local python
  python=python$(cat "$source_directory/.python-version")
  if [ ! -x "$venv/bin/$python" ]; then
    "$python" -m venv --clear "$venv"
  fi
  "$venv/bin/python" -m pip install --quiet 'setuptools>=77'
  rm -rf "$source_directory/build"  # its stale files would end up in the package
  "$venv/bin/python" -m pip install --quiet --no-build-isolation \
    --constraint "$source_directory/constraints.txt" "$source_directory" ${NEWSTUNE_PIP_EXTRAS:-}

  # `ray submit` runs a bare `python` in a shell that reads this file.
  local line="export PATH=\"$venv/bin:\$PATH\" RAY_AUTH_MODE=token"
  if ! grep -qsxF "$line" ~/.bashrc; then
    printf '\n%s\n' "$line" >> ~/.bashrc
  fi
}

# $1: the head node's address. Omit it on the head node.
prepare_for_ray() {
  export PATH="$venv/bin:$PATH"
  export MLFLOW_DISABLE_TELEMETRY=true
  export RAY_USAGE_STATS_ENABLED=0
  # With usage statistics disabled, a head node still reports that, unless the URL is invalid.
  export RAY_USAGE_STATS_REPORT_URL=off
  export RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO=1  # a task with num_gpus=0 sees no GPU
  export RAY_worker_niceness="${RAY_worker_niceness:-0}"

  # Start-up timeouts in seconds, for a busy machine or a slow file system.
  export RAY_gcs_server_port_wait_time_s="${RAY_gcs_server_port_wait_time_s:-120}"
  export RAY_worker_register_timeout_seconds="${RAY_worker_register_timeout_seconds:-300}"

  # Traffic inside the cluster must not go through a proxy.
  local proxy_bypass="${no_proxy:-${NO_PROXY:-}}"
  export no_proxy="${proxy_bypass:+$proxy_bypass,}localhost,127.0.0.1,::1,$(hostname -I | tr ' ' ,)${1:-}"

  ulimit -n "$(ulimit -Hn)"
  ray stop
}

# Searches write directly to ~/mlflow.db. This server is for the UI, through an SSH tunnel.
# The lock keeps a second `ray up` from starting a second server.
start_mlflow() {
  python -c 'from newstune.search.tracking.store import open_store; open_store()'
  MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false setsid -f flock --nonblock ~/mlflow.server.lock \
    mlflow server --backend-store-uri "sqlite:///$HOME/mlflow.db" --host 127.0.0.1 --port 5000 \
    --workers 1 < /dev/null >> ~/mlflow.log 2>&1
}

cd ~
case "${1:-}" in
  install)
    install_packages
    ;;
  head)
    prepare_for_ray
    start_mlflow
    exec ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats \
      --autoscaling-config=~/ray_bootstrap_config.yaml
    ;;
  worker)
    prepare_for_ray "$2"
    exec ray start --address="$2:6379" --disable-usage-stats
    ;;
  *)
    echo "usage: node.sh install | head | worker HEAD_ADDRESS" >&2
    exit 2
    ;;
esac
