"""The Streamlit dashboard. It draws what `holodeck` computes."""

import gc

from holodeck import GC_THRESHOLDS

gc.set_threshold(*GC_THRESHOLDS)  # Before the pages' libraries load.
