"""A visitor with no browser: it speaks Streamlit's own protocol to a page with a text box, over loopback."""

import asyncio
import re
import time
from dataclasses import dataclass

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Subprotocol

from pnlm.model.model import TrainedModel
from pnlm.ui.explain import USUAL_K

PATIENCE_SECONDS = 60
_DISTANCES = re.compile(r"distance <b>([\d.]+)</b>")


@dataclass
class Reply:
    """Seconds are from sending the text."""

    distances: list[float]  # as the ranking by distance shows them
    answered: float = float("inf")  # the prediction and both rankings
    finished: float = float("inf")  # the whole page
    error: str = ""

    def is_about(self, distances: list[float]) -> bool:
        shown = self.distances[: len(distances)]
        return len(shown) == len(distances) and all(abs(a - b) < 1e-3 for a, b in zip(shown, distances, strict=True))


def nearest_distances(model: TrainedModel, texts: list[str]) -> list[list[float]]:
    """What the page should show for each text."""
    return model.distances(model.encode(texts).encodings).topk(USUAL_K, largest=False).values.tolist()


class Visitor:
    _socket: ClientConnection

    def __init__(self, page: str = "explain") -> None:
        self._page, self._box = page, ""
        self._switches: dict[str, str] = {}  # ids, by label
        self.switched_on: list[str] = []  # labels

    async def arrive(self, port: int) -> None:
        address = f"ws://127.0.0.1:{port}/_stcore/stream"
        self._socket = await connect(address, subprotocols=[Subprotocol("streamlit")], proxy=None, max_size=None)
        if error := (await self.send(None)).error:
            raise SystemExit(f"The page didn't open: {error}")

    async def leave(self) -> None:
        await self._socket.close()

    async def send(self, text: str | None) -> Reply:
        message, reply, began = BackMsg(), Reply([]), time.perf_counter()
        message.rerun_script.page_name = self._page
        if text is not None:
            message.rerun_script.widget_states.widgets.add(id=self._box, string_value=text)
        for label in self.switched_on:
            message.rerun_script.widget_states.widgets.add(id=self._switches[label], bool_value=True)
        await self._socket.send(message.SerializeToString())
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not self._take(await self._socket.recv(decode=False), reply, time.perf_counter() - began):
                    pass
        except TimeoutError:
            reply.error = "no answer"
        return reply

    def _take(self, received: bytes, reply: Reply, now: float) -> bool:
        """True once the page has ended."""
        message = ForwardMsg.FromString(received)
        element = message.delta.new_element
        if box := next((box for box in (element.text_area, element.text_input) if box.label == "Your text"), None):
            self._box = box.id
        elif element.HasField("checkbox"):
            self._switches[element.checkbox.label] = element.checkbox.id
        elif 'class="pn-columns"' in element.html.body:
            reply.distances, reply.answered = list(map(float, _DISTANCES.findall(element.html.body))), now
        elif element.HasField("exception") or element.alert.format == element.alert.ERROR:
            reply.error = element.exception.type or element.alert.body
        elif message.HasField("script_finished") and message.script_finished == message.FINISHED_SUCCESSFULLY:
            reply.finished = now
            return True
        return False
