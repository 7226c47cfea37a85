# Your cluster. An empty value leaves the choice to SLURM.

# A line of bash that runs on the compute node before each stage, e.g. module load cuda/12.6
setup:

# Resources of snakemake-executor-plugin-slurm for every job; qos and constraint fit here too.
resources:
  slurm_partition:
  slurm_account:

# These replace the above in jobs that get a GPU. If your cluster wants --gres, add gres: gpu:1.
gpu_resources:
  slurm_partition:
  gpu_model:

# No job asks for more than this, nor for more than its partition allows.
max_memory_gb: 128
max_minutes: 2880
