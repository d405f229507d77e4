"""From other tools' files to runs: a reader for each format, and `building`, which makes a run of what it read."""
