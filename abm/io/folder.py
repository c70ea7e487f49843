"""A folder of results, in which we replace or remove only the files that we wrote."""

import json
from base64 import b64encode
from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256
from itertools import count
from pathlib import Path

from abm.config.errors import InputError, remark
from abm.io import files

LISTING = ".abm-files.json"
_BEING_WRITTEN = ""
OF_A_RESULT = ("result.json", "results.csv", "report.html")
OF_A_SWEEP = ("sweep.json", "results.csv", "failures.csv", "report.html")
OF_A_PANEL = ("panel.json", "members.csv")
OF_DECISIONS = ("decisions.csv",)
_FIXED = {*OF_A_RESULT, *OF_A_SWEEP, *OF_A_PANEL, *OF_DECISIONS}
"""Programs find these by name. Any other file takes another name if its own is taken."""
_LASTING = {*OF_A_PANEL, "recruits.toml", *OF_DECISIONS}
"""These stay of use beside the results of another command."""


class Folder:
    """It lists what we wrote, with a digest of each file that shows whether it was since edited."""

    def __init__(self, path: str | Path, overwrite: bool, needs: Collection[str]) -> None:
        """Make or claim it, refusing at once if one of the names that it `needs` is not free."""
        self.path = Path(path)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            occupied = any(self.path.iterdir())
        except OSError as error:
            raise InputError(f"{path}: cannot be used as a folder: {error.strerror}") from None
        if occupied and not overwrite:
            raise InputError(f"{path}: is not empty; choose another folder, or pass --overwrite")
        files.check_writable(self.path)
        self._written = self._read_listing() if occupied else {}
        for name in needs:
            if not self._is_free(name):
                file, cure = self.path / name, "move it, or choose another folder"
                whose = "has been edited" if name in self._written else "was not written by abm"
                whose = "is an input" if files.is_input(file) else whose
                raise InputError(f"{file}: {whose}, and would be lost; {cure}")

    def name_for(self, name: str, content: str | bytes) -> str:
        """This name, or the like with a number if a file that must stay has it."""
        if name in _FIXED:
            return name
        numbered = (f"{Path(name).stem}-{n}{Path(name).suffix}" for n in count(2))
        found, digest = name, _digest(content)
        while not (self._is_free(found) or files.digest(self.path / found) == digest):
            found = next(numbered)
        if found != name:
            remark(f"{self.path / name} is kept as it is, so the new one is {found}.")
        return found

    def write(self, contents: Mapping[str, str | bytes], alone: bool = False) -> None:
        """Save these files; if `alone`, in place of all that an earlier result left."""
        named = {self.name_for(name, content): content for name, content in contents.items()}
        for name, content in named.items():
            if name in _FIXED or self._is_free(name):  # if not, the user's is the same as ours
                self.write_one(name, content)
        if alone:
            self.clear(keep=named)

    def write_one(self, name: str, content: str | bytes | Iterable[str]) -> None:
        """Save a file under a name that is free. A long table may come in pieces."""
        self._written[name] = _BEING_WRITTEN  # so that after a crash it is still known as ours
        self._save_listing()
        files.write_file(self.path / name, content)
        self._written[name] = files.digest(self.path / name) or _BEING_WRITTEN
        self._save_listing()

    def clear(self, keep: Collection[str] = ()) -> None:
        """Remove the files that we wrote and nobody has edited."""
        for name in self._written.keys() - {*keep, *_LASTING}:
            self.remove(name)

    def remove(self, name: str) -> None:
        """The same for one."""
        if self._is_free(name) and name in self._written:
            (self.path / name).unlink(missing_ok=True)
            del self._written[name]
            self._save_listing()

    def _is_free(self, name: str) -> bool:
        file = self.path / name
        if not (file.exists() or file.is_symlink()):
            return True
        unchanged = name in self._written and self._written[name] in (
            _BEING_WRITTEN,
            files.digest(file),
        )
        return unchanged and not files.is_input(file)

    def _save_listing(self) -> None:
        listing = {"format": files.FORMAT, "files": self._written}
        files.write_file(self.path / LISTING, files.to_json(listing))

    def _read_listing(self) -> dict[str, str]:
        listing = _json_of(self.path / LISTING)
        if not isinstance(listing.get("files"), dict):
            return {name: files.digest(self.path / name) or "" for name in _recognised(self.path)}
        files.check_format(listing["format"], self.path / LISTING)
        return {name: x for name, x in listing["files"].items() if Path(name).name == name}


def _digest(content: str | bytes) -> str:
    return sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def _json_of(file: Path) -> dict:
    """The contents of a JSON file that has our format version, and otherwise nothing."""
    try:
        data = json.loads(file.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) and isinstance(data.get("format"), int) else {}


def _recognised(folder: Path) -> list[str]:
    """Our files in a folder that has no listing, as those from release 0.1.0 have not."""

    def starts(name: str, text: str) -> bool:
        if not (folder / name).is_file():
            return False
        with (folder / name).open("rb") as file:
            return file.read(len(text)) == text.encode()

    names = ["decisions.csv"] if starts("decisions.csv", "case,decision,probability") else []
    if "versions" in _json_of(folder / "result.json"):
        names += OF_A_RESULT
    if "versions" in _json_of(folder / "sweep.json"):
        names += OF_A_SWEEP
    if "newcomer" in _json_of(folder / "panel.json"):
        names += OF_A_PANEL
    names = [name for name in names if (folder / name).is_file()]
    report = (folder / "report.html").read_bytes() if "report.html" in names else b""
    if report:
        from markupsafe import escape

        # The report holds a copy of each plot, and of the scenario as we wrote it.
        names += [x.name for x in folder.glob("*.png") if b64encode(x.read_bytes()) in report]
        names += [f"{Path(x).stem}.pdf" for x in names if x.startswith(("marshall-", "jenkins-"))]
        if (scenario := folder / "scenario.toml").is_file():
            text = escape(scenario.read_text("utf-8", "replace"))
            if f"<pre>{text}</pre>".encode() in report:
                names.append(scenario.name)
    return names
