# A Slurm job for each cell. Set hydra.launcher.partition, and any other submitit option.
defaults: [submitit_slurm]
timeout_min: 240
cpus_per_task: 1  # with more, set workers to the same number
array_parallelism: 64
