"""What emits rows (x, y, t)."""
