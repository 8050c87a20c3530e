"""Lookup and detection of file formats."""

import pytest

import gpu_hicode as gh
from gpu_hicode.inputs.readers.registry import FORMATS, detect_text_format, get_format


def test_every_name_and_alias_resolves_to_its_format():
    for file_format in FORMATS:
        for name in (file_format.name, *file_format.aliases):
            assert get_format(name.upper()) is file_format


def test_unknown_format_error_lists_valid_names(read_content):
    with pytest.raises(gh.InputError, match=r"format.*graphml"):
        read_content("1 2\n", format="dot")


@pytest.mark.parametrize(
    ("text", "suffix", "expected"),
    [
        (b"*Vertices 2\n", "sif", "pajek"),
        (b"a pp b\n", "sif", "sif"),
        (b"3 2\n2\n1 3\n2\n", "graph", "metis"),
        (b"a b\nb c\n", "graph", "edges"),
        (b"a b\nb c\n", "net", "edges"),
    ],
)
def test_text_format_is_detected_by_signature_then_suffix(text, suffix, expected):
    assert detect_text_format(text, suffix).name == expected
