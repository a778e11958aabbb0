"""One settings file: what it means now, and how to make it mean something else."""

import codecs
import os
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from seqthink.files import save
from seqthink.setup import jsonc, toml
from seqthink.setup.client import UnmergeableError


class SettingsFile:
    """Change `settings`, and then ask for the `content` that holds them."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path = path
        self.before = content_of(path) if content is None else content
        self._format = toml if path.suffix == ".toml" else jsonc
        try:
            self._text = self.before.decode("utf-8-sig")
            self.settings: dict[str, Any] = self._format.parse(self._text)
        except UnicodeError:
            raise UnmergeableError(f"{path} is not UTF-8") from None
        except (ValueError, RecursionError) as error:
            name = "TOML" if self._format is toml else "JSON"
            raise UnmergeableError(f"{path} is not valid {name} ({error})") from None
        if not isinstance(self.settings, dict):
            raise UnmergeableError(f"{path} is not a table of settings")

    def content(self) -> bytes:
        """Only a text that parses as exactly `settings` is given. Empty if nothing is left."""
        if self.settings == self._format.parse(self._text):
            return self.before
        has_crlf = self._text.count("\r\n") == self._text.count("\n") > 0
        text = self._text.replace("\r\n", "\n") if has_crlf else self._text
        mark = codecs.BOM_UTF8 if self.before.startswith(codecs.BOM_UTF8) else b""
        for rewrite in self._format.rewrites(text, self.settings):
            after = rewrite.replace("\n", "\r\n") if has_crlf else rewrite
            with suppress(ValueError):
                if _without_empty(self._format.parse(after)) == _without_empty(self.settings):
                    return b"" if after.strip() in ("", "{}") else mark + after.encode()
        raise UnmergeableError(f"{self.path} cannot be changed without changing its other settings")


def content_of(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def write(path: Path, content: bytes) -> None:
    """A file with nothing left in it is removed. A link into someone's dotfiles stays a link."""
    if not content and not path.is_symlink():
        path.unlink()
        return
    target = path.resolve()
    # A client may later keep keys in its file in the home folder.
    new_mode = 0o600 if path.parent == Path.home() else 0o644
    mode = target.stat().st_mode if target.exists() else new_mode
    target.parent.mkdir(parents=True, exist_ok=True)
    save(str(target), content or (b"{}\n" if path.suffix == ".json" else b""))
    target.chmod(mode)


def remove_empty_folders(file: Path, root: str) -> None:
    """Those above a removed file. One that a variable such as CODEX_HOME names must stay."""
    kept = {Path(root), Path.home(), *map(Path, os.environ.values())}
    with suppress(OSError):  # the first folder that holds anything ends it
        for folder in takewhile(lambda parent: parent not in kept, file.parents):
            folder.rmdir()


def _without_empty(settings: dict[str, Any]) -> dict[str, Any]:
    """TOML has no way to keep a table of servers that was only implied by its last server."""
    return {key: value for key, value in settings.items() if value != {}}
