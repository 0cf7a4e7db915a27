# Google Cloud: a small head node, and spot GPU workers that start on demand and stop when idle.
# Fill in the project and the image, then from the checkout's root:
#
#   pip install google-api-python-client cryptography
#   ray up -y cluster/gcp.yaml
#   ray submit cluster/gcp.yaml search/profiler.py
#
# The head node is billed until `ray down`. This file is validated against Ray's schema, but has
# not been run.
cluster_name: newstune
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: gcp
  region: us-central1
  availability_zone: us-central1-a
  project_id: PROJECT_ID

auth:
  ssh_user: ubuntu
auth_mode: token

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 4}
    max_workers: 0
    node_config:
      machineType: n2-standard-4
      disks: &disks
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 200
            sourceImage: IMAGE  # an Ubuntu 26.04 image with NVIDIA drivers
  gpu_spot:
    resources: {CPU: 4, GPU: 1}
    min_workers: 0
    max_workers: 8
    node_config:
      machineType: g2-standard-4
      disks: *disks
      scheduling:
        - preemptible: true
        - onHostMaintenance: TERMINATE

file_mounts:
  ~/newstune-source: .
rsync_exclude: [/.git, /fetched]
rsync_filter: [.gitignore]

initialization_commands: []
setup_commands:
  - sudo apt-get update -q && sudo apt-get install -y -q python3.14-venv
  - NEWSTUNE_PIP_EXTRAS='google-api-python-client cryptography' bash ~/newstune-source/cluster/node.sh install
head_setup_commands: []
head_start_ray_commands:
  - bash ~/newstune-source/cluster/node.sh head
worker_start_ray_commands:
  - bash ~/newstune-source/cluster/node.sh worker $RAY_HEAD_IP
