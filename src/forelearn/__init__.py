"""Prospective learning: give the learner time, freeze it, and score it on the whole future."""
