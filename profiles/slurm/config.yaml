# snakemake --profile profiles/slurm
# Partition, account and modules go in site.yaml; memory and time are in ../resources.yaml.
executor: slurm
jobs: 100
retries: 2
local-cores: 4
# NFS may show another machine's files a minute late.
latency-wait: 90
# Check the jobs every 30 s, and bear for 120 checks with a SLURM that is silent or a job that is stuck.
slurm-init-seconds-before-status-checks: 30
slurm-status-attempts: 120
slurm-keep-successful-logs: true
