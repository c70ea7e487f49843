"""Fonts for the letters that Matplotlib's own lacks, such as Chinese and Japanese."""

from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def supply(plot: "Figure") -> str:
    """Give each text the installed fonts that it needs. Returns the letters that none has."""
    from matplotlib.text import Text

    texts = [text for text in plot.findobj(Text) if not text.get_text().isascii()]
    letters = {x for text in texts for x in text.get_text() if x.isprintable()}
    families, lacking = _families_for(frozenset(letters - _usual_letters()))
    for text in texts if families else ():
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
    return "".join(sorted(lacking))


@cache
def _usual_letters() -> set[str]:
    from matplotlib.font_manager import findfont, get_font

    return set(map(chr, get_font(findfont("DejaVu Sans")).get_charmap()))


@lru_cache(64)
def _families_for(letters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """From the system itself, as Matplotlib's list misses fonts installed since it was made."""
    from matplotlib.font_manager import findSystemFonts, fontManager
    from matplotlib.ft2font import FaceFlags, FT2Font, StyleFlags

    found = []
    for path in findSystemFonts() if letters else ():
        with suppress(OSError, RuntimeError):  # not every font file can be read
            font = FT2Font(path)
            has = {letter for letter in letters if font.get_char_index(ord(letter))}
            plain = font.style_flags == StyleFlags.NORMAL and FaceFlags.SCALABLE in font.face_flags
            if has and plain and "lastresort" not in font.family_name.lower().replace(" ", ""):
                found.append((has, path, font.family_name))
    families = []
    for has, path, family in sorted(found, key=lambda each: (-len(each[0]), each[1])):
        if has & letters:
            fontManager.addfont(path)
            families.append(family)
            letters -= has
    return families, letters
