"""Many runs of one command: plan them, run them here or on Slurm, and tabulate them."""
