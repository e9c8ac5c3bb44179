"""Finding sites by id or name."""

import re
import unicodedata

import numpy as np

from geoxai_app.study.sites import Sites

ACCENTS = "[\u0300-\u036f]"


def search(sites: Sites, text: str) -> np.ndarray:
    """Rows that hold every word, whatever its case and accents. An exact id comes first."""
    words = re.sub(ACCENTS, "", unicodedata.normalize("NFKD", text)).lower().replace(",", " ").split()
    labels = sites.table["id"] + " " + sites.table["name"]
    labels = labels.str.normalize("NFKD").str.replace(ACCENTS, "", regex=True).str.lower()
    found = np.ones(len(sites), bool)
    for word in words:
        found &= labels.str.contains(word, regex=False).to_numpy()
    typed = " ".join(words)
    order = np.lexsort((~labels.str.startswith(typed), ~labels.str.startswith(typed + " ")))
    return order[found[order]]
