"""What is made of a finished fit."""
