"""Rank chunks for a query. A ranking is (position, score from 0 to 1), best first."""

import sqlite3
from collections.abc import Sequence

import numpy as np

from holodeck.analysis.tokenization import words
from holodeck.models.messages import Vectors

Ranking = list[tuple[int, float]]


def by_meaning(vectors: Vectors, query: Vectors, most: int) -> Ranking:
    """Rank unit vectors by their cosine similarity to the query's."""
    cosines = vectors @ query
    return [(int(at), float(np.clip(cosines[at], 0, 1))) for at in np.argsort(-cosines, kind="stable")[:most]]


class KeywordIndex:
    """BM25, by SQLite's full-text search."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._database = sqlite3.connect(":memory:")
        # The words are split already, in any script; this tokenizer keeps them whole and stems the English ones.
        self._database.execute("CREATE VIRTUAL TABLE chunks USING fts5(text, tokenize = 'porter ascii')")
        rows = ((position, _plain(text)) for position, text in enumerate(texts))
        self._database.executemany("INSERT INTO chunks (rowid, text) VALUES (?, ?)", rows)

    def search(self, query: str, most: int) -> Ranking:
        """Rank the texts that hold any word of the query, scored relative to the best."""
        # Quoted, so that nothing in the model's query is read as an operator.
        terms = [f'"{word}"' for word in dict.fromkeys(_plain(query).split()) if word != '"'][:200]
        if not terms:
            return []
        sql = "SELECT rowid, rank FROM chunks WHERE chunks MATCH ? ORDER BY rank, rowid LIMIT ?"
        rows = self._database.execute(sql, [" OR ".join(terms), most]).fetchall()
        return [(position, rank / rows[0][1]) for position, rank in rows]


def _plain(text: str) -> str:
    return " ".join(words(text.replace("\0", " "))).encode(errors="replace").decode()


def fused(rankings: Sequence[tuple[Ranking, float]], k: int) -> Ranking:
    """Combine rankings by weighted reciprocal rank, scaled so that first place in every ranking is 1."""
    best = sum(weight for _, weight in rankings) / (k + 1) or 1
    scores: dict[int, float] = {}
    for ranking, weight in rankings:
        for rank, (position, _) in enumerate(ranking, 1):
            scores[position] = scores.get(position, 0) + weight / (k + rank) / best
    return sorted(scores.items(), key=lambda item: -item[1])
