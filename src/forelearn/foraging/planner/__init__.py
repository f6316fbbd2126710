"""A model-based agent: it estimates the periodic rewards, and plans on optimistic values."""
