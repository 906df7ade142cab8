"""A fingerprint of a user's learner and metric, so that no result mixes the outcomes of two versions.

Imports are followed from their modules, without running any. A released package counts by its
version, and everything else by the text of its files. A program counts by the files that its command names.
"""

import ast
import hashlib
import importlib.util
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from pathlib import Path
from pickle import PicklingError
from types import FunctionType, ModuleType
from typing import Any

from fullrobin.common.errors import FullrobinError, InputError
from fullrobin.common.learners.program.command import paths_in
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
    paths: tuple[str, ...] = ()
    """The files and folders that a command names, or that the user declares."""

    @staticmethod
    def of(learner: Learner, metric: OwnMetric | None = None) -> "Fingerprint":
        """Of what a process that starts now would import."""
        return _survey(_modules_of(learner, metric), _paths_of(learner, os.path.isfile))[0]

    @staticmethod
    def expected(
        learner: Learner, metric: OwnMetric | None, files: dict[str, str], packages: dict[str, str]
    ) -> "Fingerprint":
        """From what another machine found."""
        return Fingerprint(
            _modules_of(learner, metric), files, packages, _paths_of(learner, files.__contains__)
        )

    def check(self) -> list[Path]:
        """Raise CodeDiffers unless this machine has the same code. Returns its files."""
        found, paths = _survey(self.modules, self.paths)
        if differences := self.differences(found):
            raise CodeDiffers(differences)
        return paths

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


class Watch:
    """Code can be read long after it was checked: by an import inside `fit`, or by each run of a program."""

    def __init__(self, code: Fingerprint) -> None:
        """Raises CodeDiffers."""
        self._code, self._paths = code, code.check()
        self._written = self._times()

    @property
    def last_written(self) -> float:
        return max(self._written, default=0.0)

    def check(self) -> None:
        """Raises CodeDiffers. It is quick, unless a file was touched."""
        if (written := self._times()) != self._written:
            self._code.check()
            self._written = written

    def _times(self) -> list[float]:
        # Copying can keep the first of these times, and on Windows editing keeps the second.
        with suppress(OSError):
            return [time for stat in map(Path.stat, self._paths) for time in (stat.st_mtime, stat.st_ctime)]
        return []


def is_released(learner: Learner) -> bool:
    """Whether all its code is that of released packages, and none the user's."""
    travels_whole = learner.estimator is not None and _modules_in(learner.estimator)[1]
    return not (travels_whole or _survey(_modules_of(learner, None), ())[0].files)


def _paths_of(learner: Learner, is_file: Callable[[str], bool]) -> tuple[str, ...]:
    named = paths_in(learner.name) if learner.is_program else []
    return (*filter(is_file, named), *learner.depends)


def _modules_of(learner: Learner, metric: OwnMetric | None) -> tuple[str, ...]:
    parts = [] if learner.registered or learner.is_program else [(learner.name, learner.estimator)]
    parts += [(metric.name, metric.function)] if metric else []
    found = (
        _modules_in(given)[0] if given is not None else [name.partition(":")[0]] for name, given in parts
    )
    return tuple(dict.fromkeys(module for some in found for module in some))


def _modules_in(value: Any) -> tuple[list[str], bool]:
    """And whether it has code that is in none."""
    import cloudpickle

    modules: set[str] = set()
    loose: list[Any] = []

    class Noting(cloudpickle.Pickler):  # type: ignore[misc]
        """What is defined in a script or a notebook travels whole, and the rest by name."""

        def reducer_override(self, value: Any) -> Any:
            whole = super().reducer_override(value)
            if isinstance(value, ModuleType):
                modules.add(value.__name__)
            elif isinstance(value, type | FunctionType) and whole is NotImplemented:
                modules.add(value.__module__)
            elif isinstance(value, type | FunctionType) and value.__module__ != "builtins":
                loose.append(value)
            return whole

    try:
        Noting(io.BytesIO()).dump(value)
    except (TypeError, PicklingError) as error:
        raise InputError(f"Your code cannot be copied to another process: {error}.") from error
    return sorted(name for name in modules if name and not name.startswith(("cloudpickle", "__"))), bool(
        loose
    )


def _survey(modules: tuple[str, ...], paths: tuple[str, ...]) -> tuple[Fingerprint, list[Path]]:
    importlib.invalidate_caches()
    named = {name: path for each in paths for name, path in _files_in(each)}
    files = {name: _hash(path.read_bytes()) for name, path in named.items()}
    packages: dict[str, str] = {}
    released: dict[Path, bool] = {}
    waiting = list(modules)
    while waiting:
        for name, path in _files_of(waiting.pop()):
            if path not in released:
                # By the module's name, since an editable package's folder may have another.
                package = name.split(".")[: None if path.stem == "__init__" else -1]
                relative = Path(*package, path.name)
                release = _release_of(path, relative)
                released[path] = release is not None
                if release:
                    packages[release[0]] = release[1]
                else:
                    source = path.read_bytes()
                    files[relative.as_posix()] = _hash(source)
                    waiting += _imports(source, ".".join(package))
            if released[path]:
                break
    return Fingerprint(modules, files, packages, paths), [*named.values(), *released]


def _hash(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()  # As git checks it out on Windows.


def _files_in(named: str) -> Iterator[tuple[str, Path]]:
    """A file, or those of a folder that are neither hidden nor Python's caches."""
    top = Path(named)
    if top.is_file():
        yield named, top
    for path in sorted(top.rglob("*")) if top.is_dir() else ():
        if path.is_file() and not any(
            part.startswith((".", "__pycache__")) for part in path.relative_to(top).parts
        ):
            yield path.as_posix(), path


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
        name = ".".join([top, *inner[:depth]])
        stems = [stem for folder in folders for stem in (folder / part / "__init__", folder / part)]
        candidates = (stem.with_name(stem.name + suffix) for stem in stems for suffix in _SUFFIXES)
        # By the listing, or Windows would take the class `Model` for the file model.py.
        if path := next((each for each in candidates if each.is_file() and _is_spelt_so(each)), None):
            yield name, path
        folders = [folder / part for folder in folders]
        if not path and not any(map(Path.is_dir, folders)) and (spec := _mapped(name)):
            if spec.origin and Path(spec.origin).is_file():
                yield name, Path(spec.origin)
            folders = list(map(Path, spec.submodule_search_locations or ()))


def _mapped(name: str) -> ModuleSpec | None:
    """An editable install may keep a package's parts in folders of their own."""
    finders = (finder for finder in sys.meta_path if "editable" in repr(finder).lower())
    return next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)


def _is_spelt_so(path: Path) -> bool:
    named = path.parent if path.stem == "__init__" else path
    return any(each.name == named.name for each in named.parent.iterdir())


def _release_of(path: Path, relative: Path) -> tuple[str, str] | None:
    """The name and version of the released package that installed this file, if one did."""
    root = path.parents[min(len(relative.parts), len(path.parents)) - 1]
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
