"""What a job on a cluster takes: its manager, its files and its logs."""
