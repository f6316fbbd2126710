"""Our forager: it finds the cycle, maps the rewards and plans on the map."""
