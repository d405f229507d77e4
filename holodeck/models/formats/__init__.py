"""A module for each wire format."""
