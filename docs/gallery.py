"""Redraw the plots of gallery.md by running its commands: python docs/gallery.py"""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

DOCS, WIDTH = Path(__file__).parent, 840
ENTRY = re.compile(r"```sh\n(abm .*)\n```\s+!\[.*\]\((.*/(\w+)\.(\w+\.png))\)")

with TemporaryDirectory() as scratch:
    for command, target, folder, plot in ENTRY.findall((DOCS / "gallery.md").read_text("utf-8")):
        subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=scratch, check=True)
        picture = Image.open(Path(scratch, folder, plot)).convert("RGB")
        picture.thumbnail((WIDTH, 2 * WIDTH), Image.Resampling.LANCZOS)
        (DOCS / target).parent.mkdir(exist_ok=True)
        picture.quantize(256, Image.Quantize.FASTOCTREE).save(DOCS / target, optimize=True)
