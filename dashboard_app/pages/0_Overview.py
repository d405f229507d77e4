"""Every agent that is served, at a glance."""

from dashboard_app import address, loader
from dashboard_app.components.draw import show
from holodeck.reports.html.agents import agent_card
from holodeck.reports.html.tags import tag

cards = []
for agent in loader.agents().values():
    summary = agent.insights(agent.history()).summary()
    cards.append(agent_card(agent.name, summary, loader.home_page(agent.id), address.of_agent(agent.id)))
show(tag("div", "hd-panels", cards))
