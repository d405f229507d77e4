"""The run file, and the folder and index that hold many of them."""
