"""Bytes to text, in whichever encoding the file was saved."""

import codecs
import re
from collections.abc import Callable

from coherence.records.errors import InputError


def encoding_of(data: bytes, label: str) -> str:
    """Detect a file's encoding, or raise InputError if the file is not text.

    UTF-8 is tried first, as chardet takes a control character to mean a binary file.
    """
    if b"\0" not in data and len(data.decode(errors="ignore").encode()) == len(data):
        return "utf-8"
    import chardet

    found = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data), prefer_superset=True
    )
    if found["encoding"] is None:
        raise InputError(
            f"{label} is not a text file. Save it as CSV, XLSX, JSON or plain text (UTF-8)."
        )
    return codecs.lookup(found["encoding"]).name


def decode(data: bytes, label: str, warn: Callable[[str], None], encoding: str = "") -> str:
    """Decode bytes to text, without byte-order marks and with every line ending as a line feed."""
    encoding = encoding or encoding_of(data, label)
    try:
        text = data.decode(encoding)
    except (LookupError, UnicodeError) as error:
        if not isinstance(error, UnicodeDecodeError):
            raise InputError(
                f"{label}: there is no text encoding '{encoding}'. Name one such as utf-8, "
                "cp1252 or shift_jis."
            ) from None
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{label}, line {line}: the text is damaged, or is not {encoding}. Name its encoding "
            "(the Encoding menu, or --encoding), or save it as UTF-8."
        ) from None
    if "\x00" in text:
        warn("NUL characters were removed")
        text = text.replace("\x00", "")
    text = re.sub(r"\r\r?\n|\r", "\n", text) if "\r" in text else text
    # Files that were joined end to end have a mark wherever one began.
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff").rstrip("\x1a")
