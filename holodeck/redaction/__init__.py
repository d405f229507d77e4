"""Find secrets, and keep them out of all that is stored or printed."""
