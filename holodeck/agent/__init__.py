"""The agent under test: its model, its tools and the loop between them."""
