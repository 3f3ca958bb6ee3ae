"""Take the manual's pictures from the running app: make pictures"""

import tempfile
from pathlib import Path

from tests.support.browser import Server, chromium, settle, visitor

FOLDER = Path(__file__).parent / "pictures"
# For each picture, its page's address and the last thing that the page draws.
PICTURES = {
    "map": ("map", ".pn-map .trace .point"),
    "weights": ("weights", ".pn-weights section + section .barlayer"),
    "explain": ("explain", ".pn-columns"),
    "review": ("review?model=demo-review", ".pn-review-row"),
}


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch, "home")) as server, chromium() as browser:
        page = visitor(browser)
        for name, (address, drawn_last) in PICTURES.items():
            page.goto(f"{server.url}/{address}")
            page.locator(drawn_last).first.wait_for()
            settle(page)
            page.screenshot(path=FOLDER / f"{name}.png")
            print(FOLDER / f"{name}.png")


if __name__ == "__main__":
    main()
