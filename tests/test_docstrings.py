"""Every public function and class has a numpydoc docstring with an example."""

import inspect
import re

import pytest

import gpu_hicode as gh
from gpu_hicode.cli import main
from gpu_hicode.explain import Explanation
from gpu_hicode.inputs import describe
from gpu_hicode.report import render


def iter_exports(module):
    """Yield the functions and classes in `module.__all__`, and those of the modules in it."""
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from iter_exports(member)
        elif callable(member):
            yield member


def get_qualified_name(member):
    return f"{member.__module__}.{member.__name__}"


PUBLIC_API = [*iter_exports(gh), Explanation, describe, main, render]
# An exception class has no signature of its own.
WITH_SIGNATURE = [
    member for member in PUBLIC_API if Exception not in getattr(member, "__mro__", ())
]


def parse_sections(member):
    """Return the text under each numpydoc heading of `member`'s own docstring."""
    docstring = inspect.cleandoc(member.__doc__ or "")
    _, *parts = re.split(r"^([A-Z][\w ]+)\n-{3,}$", docstring, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def get_documented_names(member, headings):
    """Return the names of the entries under `headings`; "p, q : float" documents p and q."""
    sections = parse_sections(member)
    text = "".join(sections.get(heading, "") for heading in headings)
    entries = re.findall(r"^(\S.*?)(?: :.*)?$", text, flags=re.MULTILINE)
    return {name.strip("\\* ") for entry in entries for name in entry.split(",")}


@pytest.mark.parametrize("member", WITH_SIGNATURE, ids=get_qualified_name)
def test_docstring_lists_every_parameter(member):
    expected = set(inspect.signature(member).parameters)
    if inspect.isclass(member):
        # A dataclass may document its fields as attributes, and inherited ones in its base class.
        headings = ("Parameters", "Attributes")
        documented = set().union(*(get_documented_names(base, headings) for base in member.__mro__))
        assert expected - documented == set()
    else:
        assert get_documented_names(member, ("Parameters", "Other Parameters")) == expected


@pytest.mark.parametrize("member", PUBLIC_API, ids=get_qualified_name)
def test_docstring_has_example_and_return_value(member):
    sections = parse_sections(member)
    assert ">>> " in sections.get("Examples", "")
    assert inspect.isclass(member) or "Returns" in sections
