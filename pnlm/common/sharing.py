"""Serving a room: whether visitors are guests, the host's secret, and the address to hand out."""

import hmac
import ipaddress
import os
import secrets
import socket
import threading
import time

import psutil

from pnlm.common.codes import random_code

SECRET_VARIABLE, PROXY_VARIABLE, ADDRESS_VARIABLE = "PNLM_HOST_SECRET", "PNLM_BEHIND_PROXY", "PNLM_PUBLIC_URL"
SECONDS_PER_WRONG_GUESS = 0.5

_MADE_UP_SECRET = random_code()
_host_token = secrets.token_hex(32)
_ANNOUNCED, _GUESSING = threading.Event(), threading.Lock()


def has_guests(listening_on: str | None) -> bool:
    """True unless the server is known to be reachable from this machine alone. None is every interface."""
    if os.environ.get(PROXY_VARIABLE, "").strip().lower() not in ("", "0", "false", "no"):
        return True
    try:
        return listening_on != "localhost" and not ipaddress.ip_address(listening_on or "").is_loopback
    except ValueError:  # a host name, or a socket that something else must be forwarding to
        return True


def announce_secret() -> None:
    """Tell the terminal, once."""
    if not _ANNOUNCED.is_set():
        _ANNOUNCED.set()
        secret = f"the value of {SECRET_VARIABLE}" if _chosen_secret() else _MADE_UP_SECRET
        print(f"\n  Visitors are guests. The host's secret is {secret}\n", flush=True)


def is_secret(guess: str) -> bool:
    secret = _chosen_secret() or _MADE_UP_SECRET
    with _GUESSING:  # one guess at a time, so that more tabs don't guess faster
        right = hmac.compare_digest(guess.strip().encode(errors="replace"), secret.encode())
        if not right:
            time.sleep(SECONDS_PER_WRONG_GUESS)
    return right


def host_token() -> str:
    """What the host's browser keeps. It says nothing of the secret."""
    return _host_token


def lock_everywhere() -> None:
    """Every tab and browser that was the host's is a guest's again."""
    global _host_token
    _host_token = secrets.token_hex(32)


def room_addresses(listening_on: str | None, port: int) -> list[str]:
    """Where others can open the explorer, the likeliest first."""
    if public := os.environ.get(ADDRESS_VARIABLE, "").strip():
        return [public.rstrip("/")]
    if listening_on not in (None, "", "0.0.0.0", "::"):
        return [f"http://{f'[{listening_on}]' if ':' in str(listening_on) else listening_on}:{port}"]
    return [f"http://{address}:{port}" for address in network_addresses()]


def network_addresses() -> list[str]:
    """This machine's own, with those of virtual networks last."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = [
        (name.lower().startswith(("docker", "br-", "veth", "vmnet", "vbox", "utun", "tun")), entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET and not entry.address.startswith(("127.", "169.254."))
    ]
    return [address for _, address in sorted(found)] or ["localhost"]


def _chosen_secret() -> str:
    return os.environ.get(SECRET_VARIABLE, "").strip()
