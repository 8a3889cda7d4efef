"""Score skeletons, estimate their ages and fit a reference in the browser.

The app runs on this computer, and only this computer can reach it. Stop it with Ctrl-C.
"""

import webbrowser
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from threading import Thread

from limen.errors import InputError, LimenError


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("--port", type=int, default=0, help="by default, any free port")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: Namespace) -> None:
    """Serve the app until it is interrupted."""
    if not 0 <= args.port < 2**16:
        raise InputError(f"--port takes a number up to 65535, not {args.port}.")
    if not all(map(find_spec, ("flask", "waitress"))):
        raise LimenError('The app needs the extra "app". Install it: pip install "limen[app]"')
    from limen.app import serve

    def announce(address: str) -> None:
        print(f"limen is running at {address}\nPress Ctrl-C to stop it.", flush=True)
        if not args.no_browser:
            # Some browsers do not return until they are closed.
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(args.port, announce)
