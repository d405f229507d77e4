"""Keys, roles, and the check in front of every request."""
