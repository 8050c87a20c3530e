"""Classification and display of paths and URLs."""

import os
import re
from typing import Any

# At least two characters, because one letter is a Windows drive.
_SCHEME = r"[A-Za-z][\w+.-]+"


def is_file(value: Any) -> bool:
    """Return whether `value` is a path, a URL or an open file object."""
    return isinstance(value, str | os.PathLike) or hasattr(value, "read")


def is_url(path: Any) -> bool:
    """Return whether `path` is an fsspec URL, such as "s3://bucket/key" or a chained URL."""
    return isinstance(path, str) and re.match(rf"({_SCHEME}::)*{_SCHEME}://", path) is not None


def normalize_url(url: str) -> str:
    """Return `url` with its schemes in lower case, which is how fsspec registers them."""
    return re.sub(rf"(^|::){_SCHEME}(?=://|::)", lambda match: match[0].lower(), url)


def get_display_name(path: Any) -> str:
    """Return `path` for messages and saved results, without URL credentials or query."""
    if not isinstance(path, str | os.PathLike):
        return str(getattr(path, "name", "the open file"))
    if is_url(path):
        return re.sub(r"(?<=://)[^/]*@|\?[^:]*(?=::)|\?.*", "", str(path))
    return "standard input" if path == "-" else os.fsdecode(path)


def redact_urls(message: str) -> str:
    """Replace every URL in `message` with a placeholder, since URLs can contain credentials."""
    return re.sub(r"\S+://\S+", "the URL", message)
