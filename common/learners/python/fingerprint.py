"""A fingerprint of a user's learner and metric, so that no result mixes the outcomes of two versions.

Imports are followed from their modules, without running any. A released package counts by its
version, and everything else by the text of its files.
"""

import ast
import hashlib
import importlib.util
import io
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from fullrobin.common.errors import FullrobinError
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics.own import OwnMetric

MOST_NAMED = 4
_SUFFIXES = (*EXTENSION_SUFFIXES, ".py")
_NEVER_RUN = ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")


class CodeDiffers(FullrobinError):
    """Its message lists the differences."""


@dataclass(frozen=True)
class Fingerprint:
    modules: tuple[str, ...] = ()
    """Where the imports are followed from."""
    files: dict[str, str] = field(default_factory=dict)
    """Hashes, by path from the folder that they are imported from."""
    packages: dict[str, str] = field(default_factory=dict)
    """Versions, by name."""

    @staticmethod
    def of(learner: Learner, metric: OwnMetric | None = None) -> "Fingerprint":
        """Of what a process that starts now would import."""
        return _survey(modules_of(learner, metric))[0]

    def check(self) -> float:
        """Raise CodeDiffers unless this machine has the same code. Returns when that was last written."""
        found, paths = _survey(self.modules)
        if differences := self.differences(found):
            raise CodeDiffers(differences)
        # Copying can keep the first of these times, and on Windows editing keeps the second.
        return max((max(stat.st_mtime, stat.st_ctime) for stat in map(Path.stat, paths)), default=0.0)

    def differences(self, found: "Fingerprint") -> str:
        """In words, or empty."""
        ours, theirs = self.files | self.packages, found.files | found.packages
        # What only one side has mostly follows from a file that differs, so it comes last.
        names = sorted(
            (name for name in ours | theirs if ours.get(name) != theirs.get(name)),
            key=lambda name: (name not in ours or name not in theirs, name),
        )

        def worded(name: str) -> str:
            if name not in ours or name not in theirs:
                return f"{name} is {'missing' if name in ours else 'extra'}"
            return f"{name} differs" if name in self.files else f"{name} is {theirs[name]}, not {ours[name]}"

        more = [f"and {len(names) - MOST_NAMED} more"] if len(names) > MOST_NAMED else []
        return "; ".join([*map(worded, names[:MOST_NAMED]), *more])


def modules_of(learner: Learner, metric: OwnMetric | None = None) -> tuple[str, ...]:
    parts = [] if learner.registered else [(learner.name, learner.estimator)]
    parts += [(metric.name, metric.function)] if metric else []
    found = (_modules_in(given) if given is not None else [name.partition(":")[0]] for name, given in parts)
    return tuple(dict.fromkeys(module for some in found for module in some))


def _modules_in(value: Any) -> tuple[str, ...]:
    import cloudpickle

    modules: set[str] = set()

    class Noting(cloudpickle.Pickler):  # type: ignore[misc]
        """What is defined in a script or a notebook travels whole, and the rest by name."""

        def reducer_override(self, value: Any) -> Any:
            whole = super().reducer_override(value)
            if isinstance(value, ModuleType):
                modules.add(value.__name__)
            elif isinstance(value, type | FunctionType) and whole is NotImplemented:
                modules.add(value.__module__)
            return whole

    Noting(io.BytesIO()).dump(value)
    return tuple(sorted(name for name in modules if name and not name.startswith(("cloudpickle", "__"))))


def _survey(modules: tuple[str, ...]) -> tuple[Fingerprint, list[Path]]:
    importlib.invalidate_caches()
    files: dict[str, str] = {}
    packages: dict[str, str] = {}
    released: dict[Path, bool] = {}
    waiting = list(modules)
    while waiting:
        for name, path in _files_of(waiting.pop()):
            if path not in released:
                relative = Path(*path.parts[-(name.count(".") + 1 + (path.stem == "__init__")) :])
                release = _release_of(path, relative)
                released[path] = release is not None
                if release:
                    packages[release[0]] = release[1]
                else:
                    source = path.read_bytes().replace(b"\r\n", b"\n")  # As git checks it out on Windows.
                    files[relative.as_posix()] = hashlib.sha256(source).hexdigest()
                    waiting += _imports(source, ".".join(relative.parent.parts))
            if released[path]:
                break
    return Fingerprint(modules, files, packages), list(released)


def _files_of(module: str) -> Iterator[tuple[str, Path]]:
    """The modules that importing it runs, outermost first, as far as they exist."""
    top, *inner = module.split(".")
    if top == "fullrobin" or top in sys.stdlib_module_names or not top.isidentifier():
        return
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # It was made in memory, or is the script that is running.
        if (script := Path(getattr(sys.modules[top], "__file__", None) or "")).is_file():
            yield top, script
        return
    if spec is None:
        return
    if spec.origin and Path(spec.origin).is_file():
        yield top, Path(spec.origin)
    folders = list(map(Path, spec.submodule_search_locations or ()))
    for depth, part in enumerate(inner, 1):
        stems = [stem for folder in folders for stem in (folder / part / "__init__", folder / part)]
        candidates = (stem.with_name(stem.name + suffix) for stem in stems for suffix in _SUFFIXES)
        # By the listing, or Windows would take the class `Model` for the file model.py.
        if path := next((each for each in candidates if each.is_file() and _is_spelt_so(each)), None):
            yield ".".join([top, *inner[:depth]]), path
        folders = [folder / part for folder in folders]


def _is_spelt_so(path: Path) -> bool:
    named = path.parent if path.stem == "__init__" else path
    return any(each.name == named.name for each in named.parent.iterdir())


def _release_of(path: Path, relative: Path) -> tuple[str, str] | None:
    """The name and version of the released package that installed this file, if one did."""
    root = path.parents[len(relative.parts) - 1]
    if root.name not in ("site-packages", "dist-packages"):
        return None
    from importlib.metadata import distributions

    top = relative.parts[0].partition(".")[0]
    for package in distributions(path=[str(root)]):
        record = package.read_text("RECORD")
        if (
            f"\n{relative.as_posix()}," in f"\n{record}"
            if record
            else top in (package.read_text("top_level.txt") or "").split()
        ):
            # One's own package, installed from its folder or from git, changes while its version does not.
            origin = package.read_text("direct_url.json") or ""
            is_conda = "conda" in (package.read_text("INSTALLER") or "")
            if not is_conda and ('"dir_info"' in origin or '"vcs_info"' in origin):
                return None
            about = package.metadata
            return about["Name"].lower().replace("_", "-"), about["Version"]
    return None


@lru_cache(1024)
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    """Every name that may be a module. Imports inside functions count."""
    try:
        return tuple(_imports_in([ast.parse(source)], package))
    except (SyntaxError, ValueError):
        return ()  # It is compiled, or the training that imports it will say what is wrong.


def _imports_in(nodes: Iterable[ast.AST], package: str) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (name.name for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            yield from (".".join(filter(None, [above, node.module, name.name])) for name in node.names)
        elif isinstance(node, ast.If) and ast.unparse(node.test) in _NEVER_RUN:
            yield from _imports_in(node.orelse, package)
        elif not isinstance(node, ast.expr):
            yield from _imports_in(ast.iter_child_nodes(node), package)
