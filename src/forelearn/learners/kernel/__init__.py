"""The perceptrons on a CPU: one model at a time, so that its weights stay in the fastest cache."""
