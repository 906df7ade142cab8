"""A fingerprint of a Python learner's code, so that an edited learner does not resume from old outcomes."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path

from fullrobin.common.learners.python_learner import load_factory
from fullrobin.common.learners.registry import Learner

_STANDARD_LIBRARY = Path(inspect.__file__).parent


def code_hash(learner: Learner) -> str:
    """Of its module, of its callable's, and of the user's files that these import from the same folder."""
    modules = inspect.getmodule(load_factory(learner)), sys.modules[learner.name.partition(":")[0]]
    files: dict[Path, bytes] = {}
    for module in modules:
        if module is not None and getattr(module, "__file__", None):
            file = Path(str(module.__file__))
            _read(file, file.parents[module.__name__.count(".") + (file.stem == "__init__")], files)
    return hashlib.sha256(b"\0".join(files.values())).hexdigest()


def _read(file: Path, root: Path, files: dict[Path, bytes]) -> None:
    if file in files or not file.is_file():
        return
    files[file] = file.read_bytes()
    is_installed = root.name in ("site-packages", "dist-packages") or root == _STANDARD_LIBRARY
    if file.suffix == ".py" and not is_installed:
        for imported in _imports(file, files[file], root):
            _read(imported.with_suffix(".py"), root, files)
            _read(imported / "__init__.py", root, files)


def _imports(file: Path, source: bytes, root: Path) -> Iterator[Path]:
    """Where each imported name would be, if it were the user's own."""
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:
        return  # The training that imports it will say so.
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (root.joinpath(*name.name.split(".")) for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = (file.parents[node.level - 1] if node.level else root).joinpath(
                *(node.module or "").split(".")
            )
            yield from (package, *(package / name.name for name in node.names))
