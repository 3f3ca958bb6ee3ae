"""A shared explorer must tell its host from its guests. Here are its secret, its addresses and the tests for both."""

import hmac
import ipaddress
import os
import secrets
import socket
import threading
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

import psutil

LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that looks like another
CODE_LENGTH = 12

SECRET_VARIABLE, PROXY_VARIABLE, ADDRESS_VARIABLE = "PNLM_HOST_SECRET", "PNLM_BEHIND_PROXY", "PNLM_PUBLIC_URL"
SECONDS_PER_WRONG_GUESS = 0.5
# Words in the names of the headers that proxies and tunnels add, such as X-Forwarded-For and CF-Connecting-IP.
_FORWARDING_WORDS = {"forwarded", "via", "ip", "proxy", "original"}
_EVERY_INTERFACE = (None, "", "0.0.0.0", "::")


def random_code() -> str:
    """Return a random code that a person can read out or type."""
    return grouped("".join(secrets.choice(LETTERS) for _ in range(CODE_LENGTH)))


def grouped(letters: str) -> str:
    """Return the letters in groups of four, with dashes between them."""
    return "-".join(letters[start : start + 4] for start in range(0, len(letters), 4))


_MADE_UP_SECRET = random_code()
_host_token = secrets.token_hex(32)
_ANNOUNCED, _GUESSING = threading.Event(), threading.Lock()


def has_guests(listening_on: str | None) -> bool:
    """Return True unless the server is known to be reachable from this machine alone. None is every interface."""
    behind_proxy = os.environ.get(PROXY_VARIABLE, "").strip().lower() not in ("", "0", "false", "no")
    return behind_proxy or bool(_public_address()) or not _is_loopback(listening_on)


def from_elsewhere(headers: Mapping[str, str], opened_at: str | None = None) -> bool:
    """Return whether a request was forwarded, or made under another name than this machine's own.

    `opened_at` is the address in the visitor's browser. Like the origin, it shows a proxy that rewrites the host.
    """
    sent = {name.lower(): value for name, value in headers.items()}
    if any(_FORWARDING_WORDS & set(name.split("-")) for name in sent):
        return True
    host = f"//{sent['host']}" if "host" in sent else None
    addresses = [address for address in (host, sent.get("origin"), opened_at) if address]
    try:
        places = {(parts.hostname, parts.port) for parts in map(urlsplit, addresses)}
    except ValueError:
        return True
    return len(places) > 1 or not all(_is_loopback(name) for name, _ in places)


def opens_here_only(address: str) -> bool:
    """Return whether an address opens the explorer on this machine alone."""
    name = urlsplit(address).hostname
    return _is_loopback(name) or name in _EVERY_INTERFACE


def announce_secret() -> None:
    """Print the host's secret in the terminal, the first time that this is called."""
    if not _ANNOUNCED.is_set():
        _ANNOUNCED.set()
        secret = f"the value of {SECRET_VARIABLE}" if _chosen_secret() else _MADE_UP_SECRET
        print(f"\n  Visitors are guests. The host's secret is {secret}\n", flush=True)


def is_secret(guess: str) -> bool:
    """Return whether a guess is the host's secret. A wrong guess takes half a second."""
    secret = _chosen_secret() or _MADE_UP_SECRET
    with _GUESSING:  # one guess at a time, so that more tabs don't guess faster
        right = hmac.compare_digest(guess.strip().encode(errors="replace"), secret.encode())
        if not right:
            time.sleep(SECONDS_PER_WRONG_GUESS)
    return right


def host_token() -> str:
    """Return the token that the host's browser keeps. It says nothing of the secret."""
    return _host_token


def lock_everywhere() -> None:
    """Make every tab and browser that was the host's a guest's again."""
    global _host_token
    _host_token = secrets.token_hex(32)


def room_addresses(
    listening_on: str | None, port: int, https: bool = False, base_path: str = "", opened_at: str | None = None
) -> list[str]:
    """Return the addresses at which others can open the explorer, the likeliest first.

    `opened_at` is where the host has it open.
    """
    path = f"/{base_path.strip('/')}".rstrip("/")
    if public := _public_address():
        return [public if urlsplit(public).path else public + path]
    names = network_addresses() if listening_on in _EVERY_INTERFACE else [str(listening_on)]
    own = [f"{'https' if https else 'http'}://{f'[{name}]' if ':' in name else name}:{port}{path}" for name in names]
    addresses = list(dict.fromkeys(filter(None, [opened_at, *own])))
    return [address for address in addresses if not opens_here_only(address)] or addresses[:1]


def network_addresses() -> list[str]:
    """Return this machine's own network addresses, with those of virtual networks last."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = [
        (name.lower().startswith(("docker", "br-", "veth", "vmnet", "vbox", "utun", "tun")), entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET and not entry.address.startswith(("127.", "169.254."))
    ]
    return [address for _, address in sorted(found)] or ["localhost"]


def _is_loopback(name: str | None) -> bool:
    try:
        return name == "localhost" or ipaddress.ip_address(name or "").is_loopback
    except ValueError:  # a host name, or a socket that something else must be forwarding to
        return False


def _public_address() -> str:
    return os.environ.get(ADDRESS_VARIABLE, "").strip().rstrip("/")


def _chosen_secret() -> str:
    return os.environ.get(SECRET_VARIABLE, "").strip()
