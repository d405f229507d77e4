"""Providers, retries, rate limits, prices and the reply cache, for the agent and the judges alike."""
