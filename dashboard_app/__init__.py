"""The Streamlit dashboard. It draws what `holodeck` computes."""

import gc

# Its libraries and indexes are millions of objects that all stay, and searching those for cycles is wasted.
gc.set_threshold(100_000, 20, 20)
