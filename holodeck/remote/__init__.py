"""The store that a team shares: a bucket or a folder that runs are pushed to and pulled from."""
