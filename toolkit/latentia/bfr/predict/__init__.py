"""What a fitted model says about samples."""
