"""What turns a past into one frozen model."""
