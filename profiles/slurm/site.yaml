# Your cluster. An empty value leaves the choice to SLURM.
# A training or scoring of ten minutes or more is stopped two to three minutes before its limit, to save its work.
# A cancelled job has only SLURM's KillWait for that, which is 30 s by default.

# A line of bash that runs on the compute node before each stage, e.g. module load cuda/12.6
setup:

# Resources of snakemake-executor-plugin-slurm for every job; qos and constraint fit here too.
resources:
  slurm_partition:
  slurm_account:

# These replace the above in jobs that get a GPU, which ask for --gpus=1.
# If your cluster wants --gres, write gres: gpu:1 or gres: gpu:a100-80gb:1 in place of gpu_model.
gpu_resources:
  slurm_partition:
  gpu_model:

# No job asks for more than this, nor for more than its partition allows.
max_memory_gb: 128
max_minutes: 2880
