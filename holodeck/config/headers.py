"""Which row of a table of cases is its header."""

from collections.abc import Sequence
from dataclasses import dataclass

from holodeck.config import columns
from holodeck.config.tables import Rows, has_a_sentence, header_names, possible_headers
from holodeck.config.templates import plain_name


@dataclass(frozen=True)
class HeaderFinder:
    """Finds the header among a table's rows, which are counted from 1."""

    exact_names: frozenset[str]
    """`input`, `turns` and those that a mapping reads. They are a surer sign than a usual name such as `prompt`."""

    @classmethod
    def for_mapping(cls, mapping: columns.Columns) -> "HeaderFinder":
        """Return a finder that also knows the columns which this mapping reads."""
        mapped = [plain_name(name) for name in columns.sources_of(mapping)]
        heads_of_paths = [name.partition(".")[0] for name in mapped]
        return cls(frozenset({"input", "turns", *mapped, *heads_of_paths}))

    def find(self, rows: Rows) -> int | None:
        """The first row that fits, unless it has only a usual name and a later one is more plainly a header."""
        candidates = possible_headers(rows, self._fits)
        if not candidates or self._is_exact(rows[candidates[0] - 1]):
            return next(iter(candidates), None)

        def rank(number: int) -> tuple[int, bool]:
            row = rows[number - 1]
            follows_a_blank_row = number > 1 and not any(rows[number - 2])
            return _known(row), follows_a_blank_row and self._is_exact(row)

        return max(candidates, key=rank)

    def rival(self, rows: Rows, header: int) -> int | None:
        """A later row that could as well be the header, with this one as its title."""
        if self._is_exact(rows[header - 1]):
            return None
        later = [number for number in possible_headers(rows, self._fits) if number > header]
        exact = [number for number in later if self._is_exact(rows[number - 1])]
        return next((number for number in exact if _known(rows[number - 1]) >= _known(rows[header - 1])), None)

    def _fits(self, names: list[str]) -> bool:
        return any(name in self.exact_names or name in columns.USUAL_NAMES["input"] for name in names)

    def _is_exact(self, row: Sequence[str]) -> bool:
        return not self.exact_names.isdisjoint(header_names(row))


def looks_like_a_header(row: Sequence[str], positions: columns.Columns) -> bool:
    """Return whether the first row of a file that is said to have no header is one after all.

    An answer such as `gold` is a usual name by chance.
    """
    names = dict(enumerate(header_names(row), 1))
    mapped = [(key, names.get(int(at), "")) for key in positions for at in columns.sources_of({key: positions[key]})]
    if any(key == "input" and (name in columns.KEYS or columns.is_name_for(key, name)) for key, name in mapped):
        return True
    is_named_for_its_key = any(columns.is_name_for(key, name) for key, name in mapped)
    return (is_named_for_its_key or _known(row) > 1) and not has_a_sentence(row)


def _known(row: Sequence[str]) -> int:
    return columns.count_known(header_names(row))
