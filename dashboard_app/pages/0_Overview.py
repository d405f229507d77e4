"""Every agent that is served, at a glance."""

from dashboard_app import address, loader
from dashboard_app.draw import show
from holodeck.reports.html.agents import agent_card
from holodeck.reports.html.tags import tag

cards = []
for agent in loader.agents().values():
    runs, has_tiles = agent.history().runs, agent.definition().has_tiles
    cards.append(agent_card(agent.name, runs, "Dashboard" if has_tiles else "Summary", address.of_agent(agent.id)))
show(tag("div", "hd-panels", cards))
