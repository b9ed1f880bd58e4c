"""What every job and batch needs."""
