"""What both engines share in running many jobs: chains, folds and convergence."""
