"""The entry point of the `forelore` command."""

import atexit
import gc
import io
import os
import sys


def main() -> None:
    # Most runs are over in a tenth of a second, a fifth of which would go on finding no garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives a pipe its old code page, but agents and other programs read UTF-8.
            is_legacy = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding="utf-8" if is_legacy else None, errors="backslashreplace")
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
        # Not through click, which is slow to import and exits with 2: to a host, "block this".
        from forelore.hosts.hook import run

        run(sys.argv[2:])
    # Hosts do not wait long for a server, and the command line's imports would delay it.
    if sys.argv[1:] == ["mcp"]:
        from forelore.hosts import server

        server.run("native", None, read_only=False)
    if sys.argv[1:2] == ["mcp"]:
        from forelore.cli.mcp import mcp

        mcp(sys.argv[2:], prog_name="forelore mcp")
    from forelore.cli.main import main as command

    command(prog_name="forelore")


if __name__ == "__main__":
    main()
