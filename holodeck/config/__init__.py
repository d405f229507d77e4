"""From agent.yaml to a checked Agent."""
