"""The shape of agent.yaml. These models also read the snapshots in run files, so they touch no file."""
