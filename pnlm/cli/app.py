"""`pnlm app` starts the explorer's server, for this machine alone or for the local network."""

import argparse
import sys

from pnlm.common.errors import PnlmError
from pnlm.common.paths import APP_ROOT
from pnlm.common.sharing import announce_secret, network_addresses


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--share", action="store_true", help="let the local network in, as guests")
    parser.add_argument("--port", type=int, metavar="P", help="by default 8501, or the next that is free")


def run(args: argparse.Namespace) -> None:
    from streamlit.web.cli import main as streamlit

    if args.port is not None and not 0 < args.port < 2**16:
        raise PnlmError(f"There is no port {args.port}. Choose one from 1024 to 65535.")
    options = [] if args.port is None else [f"--server.port={args.port}"]
    sys.stdout = sys.__stdout__  # the server's address belongs on standard output
    if args.share:
        # Told no address to print, Streamlit would ask a service on the internet for one.
        options += ["--server.address=0.0.0.0", f"--browser.serverAddress={network_addresses()[0]}"]
        announce_secret()
    streamlit(["run", str(APP_ROOT / "app.py"), *options], prog_name="streamlit")
