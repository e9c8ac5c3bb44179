"""Finding sites by id, by name or by the town that they are near."""

from functools import lru_cache

import numpy as np
import pandas as pd

from geoxai_app.study.sites import Sites
from geoxai_app.towns import near

ACCENTS = "[\u0300-\u036f]"


def whereabouts(sites: Sites) -> np.ndarray:
    """Such as "near Athens", for each marker with no name of its own. One that several places share is not its own."""
    rows = sites.markers.rows
    names = sites.names[rows]
    shared = pd.Series(sites.places[rows]).groupby(names).transform("nunique") > 1
    return np.where((names == "") | shared, _near(sites.coordinates[rows].astype(float).tobytes()), "")


@lru_cache(maxsize=4)
def _near(coordinates: bytes) -> np.ndarray:
    """Kept, because a search asks at every keystroke."""
    return near(*np.frombuffer(coordinates).reshape(-1, 2).T)


def searched_texts(sites: Sites) -> tuple[pd.Series, pd.Series]:
    """Each site's id and name, and those with its town."""
    # Over time, a station's first row stands for it.
    table = sites.table.iloc[sites.markers.rows].drop_duplicates("station") if sites.timeline else sites.table
    labels = _plain(table["station" if sites.timeline else "id"] + " " + table["name"])
    with_towns = (
        labels
        + " "
        + _plain(pd.Series(whereabouts(sites)[sites.markers.of_row[table.index]], labels.index, dtype="str"))
    )
    return labels, with_towns


def search(sites: Sites, text: str) -> np.ndarray:
    """Rows that hold every word, whatever its case and accents. An exact id comes first, and a town's sites last."""
    words = _plain(pd.Series([text]))[0].replace(",", " ").split()
    labels, with_towns = searched_texts(sites)
    typed = " ".join(words)
    order = np.lexsort((~_holds(labels, words), ~labels.str.startswith(typed), ~labels.str.startswith(typed + " ")))
    return labels.index.to_numpy()[order[_holds(with_towns, words)[order]]]


def _plain(texts: pd.Series) -> pd.Series:
    return texts.str.normalize("NFKD").str.replace(ACCENTS, "", regex=True).str.lower()


def _holds(labels: pd.Series, words: list[str]) -> np.ndarray:
    holds = np.ones(len(labels), bool)
    for word in words:
        holds &= labels.str.contains(word, regex=False).to_numpy()
    return holds
