"""The git.exe of the tests under Wine. It passes each command to the host's git.

Paths are translated both ways, to the form that Git for Windows prints: `Z:/src/app`.
"""

import ctypes
import os
import re
import sys

# Wine gives a Unix program none of its pipes, so the three streams go through files.
_SCRIPT = 'cd "$1" && at=$2 && shift 2 && exec env -i "$@" <"$at.in" >"$at.out" 2>"$at.err"'
_VARIABLES = ("GIT_", "HOME", "XDG_CONFIG_HOME", "LC_ALL")


def to_unix(word):
    if word.rpartition("=")[2] == os.devnull:
        return word.removesuffix(os.devnull) + "/dev/null"
    return re.sub(r"(?:(?<=file://)/|\b)Z:([\\/].*)", lambda path: path[1].replace("\\", "/"), word)


def to_windows(printed):
    return re.sub(rb"(?m)^(worktree )?(?=/tmp/)", rb"\1Z:", printed)


def run_on_host(*words):
    argv = (ctypes.c_char_p * (len(words) + 1))(*map(os.fsencode, words))
    return getattr(ctypes.WinDLL("ntdll"), "__wine_unix_spawnvp")(argv, True)


def main():
    streams = os.path.join(os.path.dirname(sys.argv[0]), str(os.getpid()))
    with open(f"{streams}.in", "wb") as given:
        given.write(sys.stdin.buffer.read())
    kept = [f"{name}={value}" for name, value in os.environ.items() if name.startswith(_VARIABLES)]
    words = [os.getcwd(), streams, "PATH=/usr/bin:/bin", *kept, "git", *sys.argv[1:]]
    status = run_on_host("/bin/sh", "-c", _SCRIPT, "sh", *map(to_unix, words))
    for suffix, stream in (("out", sys.stdout), ("err", sys.stderr)):
        with open(f"{streams}.{suffix}", "rb") as printed:
            stream.buffer.write(to_windows(printed.read()))
    for suffix in ("in", "out", "err"):
        os.remove(f"{streams}.{suffix}")
    return status


if __name__ == "__main__":
    sys.exit(main())
