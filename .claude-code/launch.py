"""Runs seqthink in the plugin's own environment, and installs that when it is missing or stale.

`uv run seqthink` would obey the variables that a person has set for their own projects, such as
UV_PROJECT_ENVIRONMENT, and change their packages. A hook has no way to unset them. So uv only
finds a Python for this script, and the options before it overrule the variables that bear on that.

The server must stay in the client's folder, so it starts with `uv tool run`, which ignores the
environments there. A hook starts in this folder, where uv finds a Python without a slow search.
"""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
ENVIRONMENT = os.path.join(HERE, ".venv")
STAMP = os.path.join(ENVIRONMENT, "installed-for")
PROGRAM = os.path.join(ENVIRONMENT, "Scripts" if os.name == "nt" else "bin", "seqthink")
# The variables that say how packages reach this machine, and not what is installed or where.
KEPT = (
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX", "UV_FIND_LINKS", "UV_PROXY_INDEX"),
    *("UV_KEYRING", "UV_CREDENTIALS", "UV_HTTP", "UV_INSECURE_HOST", "UV_OFFLINE"),
    *("UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_TLS", "UV_EXCLUDE_NEWER", "UV_MALWARE"),
    *("UV_CONFIG_FILE", "UV_NO_CONFIG", "UV_CACHE_DIR", "UV_NO_CACHE", "UV_LINK_MODE"),
)


def wanted() -> str:
    """An environment fits one folder and one list of dependencies."""
    return f"{HERE} {os.path.getmtime(os.path.join(HERE, '..', 'pyproject.toml'))}"


def is_installed() -> bool:
    try:
        with open(STAMP, encoding="utf-8") as stamp:
            # The link to Python leads nowhere once that Python is uninstalled.
            python = os.path.join(ENVIRONMENT, "bin", "python")
            return stamp.read() == wanted() and (os.name == "nt" or os.path.exists(python))
    except OSError:
        return False


def install() -> None:
    import subprocess

    env = {k: v for k, v in os.environ.items() if not k.startswith("UV_") or k.startswith(KEPT)}
    sync = [os.environ["UV"], "sync", "--quiet", "--python", sys.executable, "--project", HERE]
    # Stdin and stdout carry the client's messages.
    if status := subprocess.call(sync, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(status)
    with open(STAMP, "w", encoding="utf-8") as stamp:
        stamp.write(wanted())


if __name__ == "__main__":
    if not is_installed():
        install()
    if os.path.samefile(".", HERE):  # a relative store must be the same as the server's
        os.chdir(os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    if os.name == "nt":  # there `exec` would return to the client while seqthink still runs
        import subprocess

        sys.exit(subprocess.call([PROGRAM, *sys.argv[1:]]))
    os.execv(PROGRAM, [PROGRAM, *sys.argv[1:]])
