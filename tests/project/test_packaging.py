import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]


def test_the_wheel_holds_exactly_the_source_and_runs_outside_the_checkout(tmp_path):
    """A subpackage or data file that pyproject.toml does not list would be left out in silence."""
    source, installed, expected = tmp_path / "source", tmp_path / "installed", set()
    for package, folder in FOLDERS.items():
        copy = shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
        files = (path.relative_to(copy) for path in copy.rglob("*") if path.is_file())
        expected |= {Path(*package.split("."), file).as_posix() for file in files}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next((source / "dist").iterdir())) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(installed)
    demo = [sys.executable, "-m", "fullrobin", "demo", "--train", "Charley,Ivan,Katrina"]
    shown = subprocess.run(demo, cwd=installed, check=True, capture_output=True, text=True).stdout
    assert str(installed) in shown and " of 7" in shown
