"""The bridge that lets Snakemake run the stages of dvc.yaml."""
