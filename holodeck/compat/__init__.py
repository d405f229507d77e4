"""What holodeck-ai 0.7.1 wrote or accepted."""
