"""The `assess` and `predict` commands: does a table change predictably, and what to deploy."""
