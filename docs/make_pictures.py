"""Take the manual's pictures from the running app: make pictures"""

import io
import tempfile
from pathlib import Path

from PIL import Image

from tests.support.browser import Server, chromium, settle, visitor

FOLDER = Path(__file__).parent / "pictures"
# For each picture, its page's address and the last thing that the page draws.
PICTURES = {
    "map": ("map", ".pn-map .trace .point"),
    "weights": ("weights", ".pn-weights section + section .barlayer .point"),
    "explain": ("explain?model=demo-prototex", ".pn-columns"),
}


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch, "home")) as server, chromium() as browser:
        page = visitor(browser)
        for name, (address, drawn_last) in PICTURES.items():
            page.goto(f"{server.url}/{address}")
            page.locator(drawn_last).first.wait_for()
            settle(page)
            picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            # With 256 colours, a picture takes a third of the room.
            picture.quantize(method=Image.Quantize.FASTOCTREE).save(FOLDER / f"{name}.png", optimize=True)
            print(FOLDER / f"{name}.png")


if __name__ == "__main__":
    main()
