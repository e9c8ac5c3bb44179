"""Turning a file's bytes into text."""

import re
from contextlib import suppress
from itertools import islice

import chardet

from geoxai_app.errors import GeoXAIError

WESTERN = "cp1252"
LATIN = {
    WESTERN: "Windows-1252 (Western European)",
    "cp1250": "Windows-1250 (Central European)",
    "iso8859-2": "ISO 8859-2 (Central European)",
    "cp1257": "Windows-1257 (Baltic)",
    "cp1254": "Windows-1254 (Turkish)",
}
WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", WESTERN)
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    **LATIN,
    "cp1251": "Windows-1251 (Cyrillic)",
    "koi8-r": "KOI8-R (Russian)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "cp874": "Windows-874 (Thai)",
    "gb18030": "GBK (Simplified Chinese)",
    "big5hkscs": "Big5 (Traditional Chinese)",
    "cp932": "Shift JIS (Japanese)",
    "euc_jis_2004": "EUC-JP (Japanese)",
    "cp949": "EUC-KR (Korean)",
}
TELLING_CELL = re.compile(rb'[A-Za-z ]{0,20}[\x80-\xff][^,;\t\r\n"]{0,200}')
RUN = re.compile(rb"[\x80-\xff]{3}|(^|,)([\x80-\xff][\x40-\xff]){2,}(,|$)")
DOUBTFUL = 0.03  # chardet's confidence


def guess_encoding(content: bytes) -> str:
    """chardet sees only the cells that are not ASCII, as a table's digits drown them."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")) or 4 * content[:1000].count(0) > len(content[:1000]):
        return chardet.detect(content, include_encodings=WIDE, compat_names=False)["encoding"] or WESTERN
    with suppress(UnicodeDecodeError):
        content.decode("utf-8")
        return "utf-8"
    first = re.search(rb"[\x80-\xff]", content).start()  # type: ignore[union-attr]
    cells = islice(TELLING_CELL.finditer(content, max(first - 20, 0), first + 2_000_000), 5000)
    sample = b",".join(dict.fromkeys(cell[0] for cell in cells))
    # Other scripts come in runs. A lone µ or ä is Western, unless the words round it say otherwise.
    has_runs = RUN.search(sample)
    guess = chardet.detect(sample, include_encodings=ENCODINGS if has_runs else LATIN, compat_names=False)
    is_sure = has_runs or guess["confidence"] >= DOUBTFUL
    return guess["encoding"] if is_sure and guess["encoding"] else WESTERN


def decoded(content: bytes, stated: str | None, name: str) -> tuple[str, str]:
    """The text, and its encoding. A stray byte that a guessed encoding lacks shows as �."""
    encoding = stated or guess_encoding(content)
    try:
        return content.decode(encoding, "strict" if stated else "replace").removeprefix("\ufeff"), encoding
    except UnicodeError as error:
        line = content[: getattr(error, "start", 0)].count(b"\n") + 1
        raise GeoXAIError(
            f"Line {line} of {name} is not {encoding_name(encoding)} text. Choose another encoding."
        ) from error


def encoding_name(encoding: str) -> str:
    return ENCODINGS.get(encoding, encoding)
