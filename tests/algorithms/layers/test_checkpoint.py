"""A checkpoint is reused only by the same computation, and only if it is intact."""

import functools
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import gpu_hicode as gh
from gpu_hicode.algorithms.layers.checkpoint import open_checkpoint
from gpu_hicode.backends.selection import get_cpu_backend
from gpu_hicode.utils import fingerprint

STEP_ARRAYS = [np.arange(5, dtype=np.int32), np.array([0.5])]

# Each program defines a `base` that depends on the number in place of VALUE.
PROGRAMS = {
    "constant": "base = lambda graph: VALUE",
    "global": "value = VALUE\nbase = lambda graph: value",
    "closure": "base = (lambda value: lambda graph: value)(VALUE)",
    "default": "def base(graph, value=VALUE): return value",
    "keyword default": "def base(graph, *, value=VALUE): return value",
    "helper": "def helper(): return VALUE\nbase = lambda graph: helper()",
    "nested global": "value = VALUE\ndef base(graph): return (lambda: value)()",
    "recursion": "def base(graph): return VALUE if graph else base(1)",
    "partial": "from functools import partial\nbase = partial(max, default=VALUE)",
    "cached helper": "from functools import cache\nf = cache(lambda: VALUE)\nbase = lambda g: f()",
    "array": "import numpy\nx = numpy.zeros(5000)\nx[2500] = VALUE\nbase = lambda graph: x",
    "set": "names = {'a', 'b', 'c', 'd', 'VALUE'}\nbase = lambda graph: names",
    "class body": "class Base:\n def __call__(self, graph): return VALUE\nbase = Base()",
    "method": "class B:\n def run(self, g): return self.x\nb = B()\nb.x = VALUE\nbase = b.run",
    "dataclass": "import dataclasses\n@dataclasses.dataclass\nclass Base:\n x: int\n"
    " def __call__(self, graph): return self.x\nbase = Base(VALUE)",
    "module": "import types\nm = types.ModuleType('m')\nm.x = VALUE\nbase = lambda graph: m.x",
    "library": "import numpy as np\nf = [np.sum, np.max][VALUE - 1]\nbase = lambda g: f(g)",
}


def define_base(program, value):
    namespace = {"__name__": "__main__"}
    exec(program.replace("VALUE", str(value)), namespace)
    return namespace["base"]


def get_directory(root, base="louvain", arrays=(), **settings):
    return open_checkpoint(root, settings, arrays, base).directory


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_only_an_equal_callable_shares_steps(program, tmp_path):
    first, equal, other = (get_directory(tmp_path, define_base(program, n)) for n in (1, 1, 2))
    assert first == equal != other


def test_module_imported_inside_callable_is_compared(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    base, directories = define_base("def base(graph):\n from user_module import x", 0), set()
    for source in ("x = 1", "x = 22"):
        (tmp_path / "user_module.py").write_text(source)
        directories.add(get_directory(tmp_path, base))
        del sys.modules["user_module"]
    assert len(directories) == 2


@pytest.mark.slow
def test_fingerprints_are_equal_in_other_processes():
    script = (
        "from gpu_hicode.utils.fingerprint import fingerprint_value\n"
        f"for program in {list(PROGRAMS.values())!r}:\n"
        "    exec(program.replace('VALUE', '1'), namespace := {'__name__': '__main__'})\n"
        "    print(fingerprint_value(namespace['base']))"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": seed},
            cwd=Path(gh.__file__).parents[1],
        )
        for seed in "12"
    )
    assert first == second
    assert len(set(first.split())) == len(PROGRAMS)


def test_callable_with_unreadable_state_never_resumes(tmp_path):
    base = functools.partial(print, threading.Lock())
    with pytest.warns(UserWarning, match="cannot be resumed"):
        assert get_directory(tmp_path, base) != get_directory(tmp_path, base)


@pytest.mark.parametrize("method", ["likelihood", "hicode"])
def test_second_lambda_gives_its_own_labels(method, tmp_path):
    graph, planted = gh.generate.block_model(60, [3, 4], [0.7, 0.6])
    options = {"layers": 1, "method": method, "rounds": 1}
    bases = [lambda graph, labels=labels: labels for labels in planted]
    expected = [gh.find_layers(graph, base=base, **options).labels.tolist() for base in bases]
    assert expected[0] != expected[1]
    assert expected == [
        gh.find_layers(graph, base=base, checkpoint=tmp_path, **options).labels.tolist()
        for base in bases
    ]


@pytest.mark.parametrize("name", ["kernel.py", "kernel.cu"])
def test_other_package_code_does_not_share_steps(name, monkeypatch, tmp_path):
    monkeypatch.setattr(fingerprint, "_PACKAGE_DIRECTORIES", [tmp_path])
    directories = []
    for source in ("1", "1", "2"):
        (tmp_path / name).write_text(source)
        os.utime(tmp_path / name, (0, 0))
        fingerprint.fingerprint_package.cache_clear()
        directories.append(get_directory(tmp_path))
    fingerprint.fingerprint_package.cache_clear()
    assert directories[0] == directories[1] != directories[2]


def test_arrays_with_equal_bytes_do_not_share_steps(tmp_path):
    zeros = np.zeros(4, np.int32)
    inputs = [
        [zeros],
        [zeros.view(np.float32)],
        [zeros.reshape(2, 2)],
        [zeros[:1], zeros[1:]],
        [zeros, None],
        [None, zeros],
    ]
    assert len({get_directory(tmp_path, arrays=arrays) for arrays in inputs}) == len(inputs)


def test_corrupt_step_is_recomputed_and_intact_step_is_read(tmp_path):
    checkpoint, calls = open_checkpoint(tmp_path, {}, [], "louvain"), []

    def run_step():
        arrays = checkpoint.step(get_cpu_backend(), 7, lambda: calls.append(1) or STEP_ARRAYS)
        assert repr(arrays) == repr(STEP_ARRAYS)

    run_step()
    (path,) = checkpoint.directory.iterdir()
    content = path.read_bytes()
    offsets = range(0, len(content), 37)
    corrupt_contents = [content[:offset] for offset in offsets] + [
        content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :]
        for offset in offsets
    ]
    for corrupt_content in corrupt_contents:
        path.write_bytes(corrupt_content)
        run_step()
        run_step()
    assert len(calls) == 1 + len(corrupt_contents)
