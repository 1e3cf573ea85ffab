"""Long runs that measure accuracy, calibration and speed. See docs/validation.md."""
