"""Import paths that users' graders rely on."""
