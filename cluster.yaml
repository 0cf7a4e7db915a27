# Your own machines, over SSH. Fill in the addresses and the key, then, from this directory:
#
#   ray up -y cluster.yaml
#   ray submit cluster.yaml search/profiler.py
#
# Each machine needs python3.14 (the same release on all) with venv, and rsync.
# See docs/clusters.md.
cluster_name: newstune

provider:
  type: local
  head_ip: HEAD_ADDRESS
  worker_ips: [WORKER_ADDRESS_1, WORKER_ADDRESS_2]

auth:
  ssh_user: USER
  ssh_private_key: ~/.ssh/id_ed25519

# Without the token, anyone who reaches Ray's ports can run code on the cluster.
auth_mode: token

file_mounts:
  ~/newstune-source: .
rsync_exclude: [/.git, /fetched]
rsync_filter: [.gitignore]

setup_commands:
  - bash ~/newstune-source/cluster/node.sh install
  # Every machine needs your plugins. To install them too, use a command like this one instead:
  # - NEWSTUNE_PIP_EXTRAS='one-plugin==1.2 ./my-plugin' bash ~/newstune-source/cluster/node.sh install
  # For a plugin in a local directory, such as ./my-plugin above, add to file_mounts:
  #   ~/my-plugin: /path/to/my-plugin
head_start_ray_commands:
  # Ray's autoscaler v2 counts the head as a worker, and so never starts the last worker.
  - RAY_enable_autoscaler_v2=0 bash ~/newstune-source/cluster/node.sh head
worker_start_ray_commands:
  - bash ~/newstune-source/cluster/node.sh worker $RAY_HEAD_IP
