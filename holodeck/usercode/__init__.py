"""Import, call and track the user's Python, and supervise child processes."""
