"""The rows, in memory or in chunks, as the sums that the methods need."""
