# AWS: a small head node, and spot GPU workers that start on demand and stop when idle.
# Fill in the image and the region, then from the checkout's root:
#
#   pip install boto3
#   ray up -y cluster/aws.yaml
#   ray submit cluster/aws.yaml search/profiler.py
#
# The head node is billed until `ray down`. This file is validated against Ray's schema, but has
# not been run.
cluster_name: newstune
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu
auth_mode: token

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 4}
    max_workers: 0
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image IMAGE_ID  # an Ubuntu 26.04 image with NVIDIA drivers, in the region above
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200}
  gpu_spot:
    resources: {CPU: 4, GPU: 1}
    min_workers: 0
    max_workers: 8
    node_config:
      InstanceType: g6.xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}

file_mounts:
  ~/newstune-source: .
rsync_exclude: [/.git, /fetched]
rsync_filter: [.gitignore]

initialization_commands: []
setup_commands:
  - sudo apt-get update -q && sudo apt-get install -y -q python3.14-venv
  - NEWSTUNE_PIP_EXTRAS='boto3' bash ~/newstune-source/cluster/node.sh install
head_setup_commands: []
head_start_ray_commands:
  - bash ~/newstune-source/cluster/node.sh head
worker_start_ray_commands:
  - bash ~/newstune-source/cluster/node.sh worker $RAY_HEAD_IP
