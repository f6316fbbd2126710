"""Maps from (x, t) to features, fitted on the past."""
