"""The Streamlit dashboard. It draws what `holodeck` computes."""
