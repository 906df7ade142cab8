"""Makes the README's two pictures from a real run of `fullrobin demo` on an 80x24 terminal.

Needs a Unix system with Chromium on the PATH, and `pip install playwright pillow`.
"""

import io
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, sync_playwright
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

HERE = Path(__file__).parent
SHARE_DONE = 0.55
"""The moment of the run that the terminal's picture shows."""
THEME = TerminalTheme((20, 23, 27), (232, 235, 239), [(213, 140, 190)] * 8)
SCREEN = """<body style="background:{background}"><pre style="width:max-content;padding:20px 24px;
color:{foreground};font:14px/1.3 'DejaVu Sans Mono',Menlo,monospace">{code}</pre>"""


def run_demo(folder: Path, *options: str) -> str:
    """All that the demo writes to its terminal."""
    ours, theirs = pty.openpty()
    terminal = {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24", "NO_COLOR": "", "PYTHONUTF8": "1"}
    command = [sys.executable, "-m", "fullrobin", "demo", "--out", str(folder), *options]
    written = b""
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | terminal
    ) as demo:
        os.close(theirs)
        with suppress(OSError):  # That is how Linux says that the other end has closed.
            while chunk := os.read(ours, 1 << 16):
                written += chunk
    if demo.returncode:
        sys.exit(written.decode())
    return written.decode()


def middle_frame(written: str) -> str:
    distances = {}
    for frame in re.split(r"\r\x1b\[2K(?:\x1b\[1A\x1b\[2K)*", written):
        if counts := re.search(r"  (\d+) of (\d+)", frame.replace(",", "")):
            distances[frame] = abs(int(counts[1]) / int(counts[2]) - SHARE_DONE)
    return min(distances, key=distances.__getitem__).replace("\r\n", "\n")


def terminal_picture(browser: Browser, frame: str) -> bytes:
    console = Console(file=io.StringIO(), record=True, width=80)
    console.print(Text.from_ansi(frame), end="")
    page = browser.new_page(device_scale_factor=2)
    page.set_content(console.export_html(theme=THEME, code_format=SCREEN, inline_styles=True))
    return page.locator("pre").screenshot()


def report_picture(browser: Browser, report: Path) -> bytes:
    """From the top of the page to the end of its first chart."""
    page = browser.new_page(viewport={"width": 940, "height": 2000}, device_scale_factor=1.5)
    page.goto(report.as_uri())
    bottom = page.evaluate("document.querySelector('figure').getBoundingClientRect().bottom")
    return page.screenshot(clip={"x": 0, "y": 20, "width": 940, "height": bottom - 16})


def save(picture: bytes, name: str) -> None:
    small = Image.open(io.BytesIO(picture)).convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=1)
    small.save(HERE / name, optimize=True)
    print(f"{name}: {(HERE / name).stat().st_size // 1000} kB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        run_demo(Path(folder))
        # The plain demo is over in a second, too soon for a telling frame.
        frame = middle_frame(run_demo(Path(folder, "slower"), "--repeats=16"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        save(terminal_picture(browser, frame), "terminal.png")
        save(report_picture(browser, Path(folder) / "report.html"), "report.png")


if __name__ == "__main__":
    main()
