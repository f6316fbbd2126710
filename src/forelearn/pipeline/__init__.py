"""What the Snakemake rules call: the config, its jobs and their files."""
