"""Follows a tutorial as a reader would, at a terminal.

A block that starts with `# NAME` is saved as that file. Other `bash` and `python` blocks are run,
and a `text` block shows what the one before it printed.

`python tests/tutorials.py` rewrites the tutorials' outputs and pictures. It needs Chromium.
"""

import contextlib
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
import termios
from pathlib import Path

import pyte
from PIL import Image

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def follow(page, folder):
    """Return the page with the outputs that its blocks give in this folder."""
    printed = ""

    def step(block):
        nonlocal printed
        language, code = block.groups()
        if language == "text":
            return f"```text\n{printed}\n```"
        if name := re.match(r"# (\w+\.\w+)\n", code):
            (folder / name[1]).write_text(code)
        else:
            shell = {"bash": ["bash", "-e"], "python": [sys.executable]}[language]
            printed = _at_a_terminal([*shell, "-c", code], folder)
        return block[0]

    return BLOCK.sub(step, page.read_text())


def pictures(page, folder):
    """Pair each picture of the page with the file that following it made, or the page to show."""
    for link in re.findall(r"!\[.*?\]\((.*?)\)", page.read_text()):
        name = Path(link).name.replace("report.png", "report.html")
        yield DOCS / link, next(folder.rglob(name))


def _at_a_terminal(command, folder):
    end, other_end = pty.openpty()
    termios.tcsetwinsize(other_end, (100, 300))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.Popen(
        command, cwd=folder, env=os.environ | {"PATH": path}, stdout=other_end, stderr=other_end
    )
    os.close(other_end)
    stream = pyte.ByteStream(screen := pyte.Screen(300, 100))
    with contextlib.suppress(OSError):
        while chunk := os.read(end, 65536):
            stream.feed(chunk)
    os.close(end)
    shown = "\n".join(line.rstrip() for line in screen.display).strip("\n")
    assert process.wait() == 0, shown
    return shown


def _screenshot(page):
    picture = page.with_suffix(".png")
    options = ["--headless", "--disable-gpu", "--hide-scrollbars", "--window-size=1000,1000"]
    options += ["--disable-background-networking", *["--no-sandbox"] * (os.geteuid() == 0)]
    options += [f"--user-data-dir={page.parent / 'browser'}", f"--screenshot={picture}"]
    subprocess.run([shutil.which("chromium"), *options, page.as_uri()], capture_output=True)
    return picture


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:] or sorted(DOCS.glob("tutorial-*.md"))):
        with tempfile.TemporaryDirectory() as scratch:
            page.write_text(follow(page, Path(scratch)))
            for shown, made in pictures(page, Path(scratch)):
                shown.parent.mkdir(exist_ok=True)
                with Image.open(_screenshot(made) if made.suffix == ".html" else made) as image:
                    image.convert("RGB").quantize(256).save(shown, optimize=True)
