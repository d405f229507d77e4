"""What `holodeck demo` and `holodeck init` copy."""

from pathlib import Path

from holodeck.errors import ConfigError


def example_files(name: str) -> dict[str, str]:
    """Return the text of each file of an example, by its path within the example."""
    folder = Path(__file__).parent / name
    files = sorted(path for path in folder.rglob("*.*") if path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in files}


def write_missing(files: dict[str, str], folder: Path) -> None:
    """Write the files into a folder. Those that are there already may hold the user's edits, and stay."""
    try:
        for name, text in files.items():
            path = folder / name
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"cannot write in {folder}: {error.strerror}. Use a folder of your own.") from None
