"""Find the agent that a project already has, by reading its source, and write the files that test it."""
