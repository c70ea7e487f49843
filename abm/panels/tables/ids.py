"""Ids that differ only in ways that nobody sees or means: kinds of space, and letter case."""

import re
from collections.abc import Collection
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd

from abm.config.errors import some
from abm.io.tables import Column

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_MARKED_AS_TEXT = re.compile("^'(?=[-+=@])")
"""As our own files write a name that a spreadsheet would run as a formula."""


def _plain(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", normalize("NFC", text)).split())


def _folded(texts: np.ndarray) -> np.ndarray:
    """Each text in one spacing and letter case."""
    whole = "|".join(texts.tolist())
    if whole.isascii() and whole.isprintable() and "  " not in whole:
        if whole == whole.lower():
            return texts
        return np.array("\n".join(texts).lower().split("\n"), dtype=object)
    return np.array([_plain(text).casefold() for text in texts], dtype=object)


def unified(
    ids: Column, others: Column, cast: np.ndarray, exact: Collection[str] = ()
) -> tuple[Column, list[str]]:
    """Cases or members with each one's spellings made one, and notes that say so.

    Letter case does part ids if some member would otherwise vote twice on a case, as `others` and
    the votes that were `cast` show. Ids that are known to be `exact` stay apart.
    """
    folded = _folded(ids.texts)
    if folded is ids.texts or len(set(folded)) == len(folded):
        return ids, []

    def repeats(keys: np.ndarray) -> int:
        pairs = pd.factorize(keys)[0][ids.codes].astype(np.int64) * len(others.texts) + others.codes
        return int(pd.Index(pairs[cast]).duplicated().sum())

    spaced, notes = np.array([_plain(text) for text in ids.texts], dtype=object), []
    if repeats(folded) > repeats(spaced):
        alike = pd.Series(spaced).groupby(folded).transform("nunique") > 1
        notes.append(f"Taken as different, by letter case: {some(sorted(ids.texts[alike]))}.")
        folded = spaced
    table = pd.DataFrame(
        {"text": ids.texts, "key": folded, "uses": np.bincount(ids.codes)}, dtype=object
    )
    table["exact"], table["plain"] = table["text"].isin(exact), spaced == ids.texts
    best = table.sort_values(["exact", "plain", "uses", "text"]).groupby("key")["text"].last()
    texts = np.where(table["exact"], ids.texts, best[folded].to_numpy(object))
    if (changed := texts != ids.texts).any():
        notes.append(
            f"Typed in more than one way, and taken as one: {some(sorted({*texts[changed]}))}."
        )
    return replace(ids, texts=texts).merged(), notes


def places(names: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Where each name is, or -1. One that is not there as typed may be, in another spelling."""
    if names is among:
        return np.arange(names.size)
    found = pd.Index(among, dtype=object).get_indexer(names)
    if (lost := found < 0).any():
        keys = pd.Series(np.arange(among.size), _folded(among))
        keys = keys[~keys.index.duplicated(keep=False)]
        typed = np.array([_MARKED_AS_TEXT.sub("", name) for name in names[lost]], dtype=object)
        found[lost] = keys.reindex(_folded(typed), fill_value=-1)
    return found


def respelt(names: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each name as it is spelt among the `known`, unless that spelling is here as well."""
    if not known.size:
        return names
    found = places(names, known)
    alone = (found >= 0) & ~pd.Index(found).duplicated(keep=False)
    return np.where(alone, known[found], names)
