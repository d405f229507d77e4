"""What `holodeck demo` and `holodeck init` copy."""

from pathlib import Path

EXAMPLES = Path(__file__).parent
