"""A real server, with one visitor, thirty, and a greedy one: python -m benchmarks.room [--only TABLE ...]"""

import asyncio
import random
import time
from collections.abc import Iterable
from statistics import median, quantiles

import psutil

from benchmarks.common import Row, empty_home, run_tables, seconds
from benchmarks.texts import made_up
from benchmarks.visitor import Reply, Visitor, nearest_distances
from pnlm import load
from pnlm.encoders import get_encoder
from tests.support.browser import Server

VISITORS, PAUSE_SECONDS, MINUTES = 30, 10, 5
TEXTS_ALONE = 30
WORDS = (8, 24)
GREEDY_SECONDS = 15


def alone() -> Iterable[Row]:
    texts, encoder = list(made_up(TEXTS_ALONE + 1, *WORDS).text), get_encoder(load("demo").encoder)

    async def visit(port: int) -> list[tuple[float, Reply]]:
        visitor = Visitor()
        await visitor.arrive(port)
        laps = []
        for text in texts:
            await asyncio.sleep(0.3)  # torch's threads spin for a while after their work
            bare = seconds(next, encoder.batches([text]))
            await asyncio.sleep(0.3)
            laps.append((bare, await visitor.send(text)))
        await visitor.leave()
        return laps[1:]

    with empty_home() as home, Server(home) as server:
        laps = asyncio.run(visit(server.port))
    yield f"{len(laps)} typed texts", "median, ms", "slowest, ms"
    for work, times in {
        "the bare encoder": [bare for bare, _ in laps],
        "the server, to the prediction and rankings": [reply.answered for _, reply in laps],
        "the server, to the end of the page": [reply.finished for _, reply in laps],
    }.items():
        yield work, f"{1000 * median(times):.0f}", f"{1000 * max(times):.0f}"


def thirty() -> Iterable[Row]:
    """Each visitor types once in every period, at a random moment of it, so texts do arrive in bursts."""
    turns = round(MINUTES * 60 / PAUSE_SECONDS)
    texts = list(made_up(VISITORS * turns, *WORDS).text)
    expected = dict(zip(texts, nearest_distances(load("demo").at("trained"), texts), strict=True))
    replies: dict[str, Reply] = {}
    gigabytes: list[float] = []

    async def type_all(visitor: Visitor, number: int, began: float) -> None:
        draw = random.Random(number)
        for turn, text in enumerate(texts[number::VISITORS]):
            await asyncio.sleep(began + (turn + draw.random()) * PAUSE_SECONDS - time.perf_counter())
            replies[text] = await visitor.send(text)

    async def watch(process: psutil.Process) -> None:
        for _ in range(MINUTES):
            await asyncio.sleep(60)
            gigabytes.append(process.memory_info().rss / 1e9)

    async def fill(port: int, process: psutil.Process) -> None:
        visitors = [Visitor() for _ in range(VISITORS)]
        for visitor in visitors:
            await visitor.arrive(port)
        began = time.perf_counter()
        typing = (type_all(visitor, number, began) for number, visitor in enumerate(visitors))
        async with asyncio.timeout(2 * MINUTES * 60):
            await asyncio.gather(watch(process), *typing)
        await asyncio.gather(*(visitor.leave() for visitor in visitors))

    with empty_home() as home, Server(home, PNLM_BEHIND_PROXY="1") as server:
        asyncio.run(fill(server.port, psutil.Process(server.process.pid)))
    yield f"{VISITORS} visitors, {len(replies)} texts", "measured"
    for work, name in (("the prediction and rankings", "answered"), ("the end of the page", "finished")):
        times = [getattr(reply, name) for reply in replies.values()]
        within = sum(spent <= 1 for spent in times) / len(times)
        yield work, f"{within:.1%} within 1 s; median {median(times):.2f} s, 95% in {quantiles(times, n=20)[-1]:.2f} s"
    yield "errors", sum(bool(reply.error) for reply in replies.values())
    yield "answers not about their own text", sum(not r.is_about(expected[text]) for text, r in replies.items())
    yield "the server's memory after each minute, GB", ", ".join(f"{size:.2f}" for size in gigabytes)


def greedy_guest() -> Iterable[Row]:
    """One guest sends text after text, each as soon as the last is done. Another types on Explain every second."""
    words = " ".join(made_up(3000, *WORDS).text).split()
    ordinary = iter(made_up(1000, *WORDS).text)
    demands = {  # the page, its switches, and the length of a text in characters
        "20,000 characters on Words": ("words", [], 20_000),
        "the longest text on which Words runs every method": ("words", [], 240),
        "20,000 characters on Explain, with its words marked": ("explain", ["Mark words"], 20_000),
    }

    async def measure(server: Server, page: str, switches: list[str], length: int) -> Row:
        process, greedy, other = psutil.Process(server.process.pid), Visitor(page), Visitor()
        texts = (" ".join(words[start : start + 6000])[:length] for start in range(0, len(words), 50))
        for visitor in (greedy, other):
            await visitor.arrive(server.port)
        greedy.switched_on = switches
        await greedy.send(next(ordinary))  # loads the encoder and the methods' libraries
        before = sum(process.cpu_times()[:2])
        replies = [await greedy.send(next(texts))]
        spent = sum(process.cpu_times()[:2]) - before

        async def insist() -> None:
            for text in texts:
                replies.append(await greedy.send(text))

        insisting, waits, peak, began = asyncio.create_task(insist()), [], 0, time.perf_counter()
        while time.perf_counter() - began < GREEDY_SECONDS:
            await asyncio.sleep(1)
            replies.append(reply := await other.send(next(ordinary)))
            waits.append(reply.finished)
            peak = max(peak, process.memory_info().rss)
        insisting.cancel()
        await asyncio.gather(greedy.leave(), other.leave())
        errors = sum(bool(reply.error) for reply in replies)
        return f"{spent:.1f}", f"{peak / 1e9:.2f}", f"{median(waits):.2f}", f"{max(waits):.2f}", errors

    yield (
        "the guest sends",
        "processor for one text, s",
        "server, GB",
        "the other's page: median, s",
        "slowest",
        "errors",
    )
    with empty_home() as home, Server(home, PNLM_BEHIND_PROXY="1") as server:
        for demand, (page, switches, length) in demands.items():
            yield demand, *asyncio.run(measure(server, page, switches, length))


if __name__ == "__main__":
    run_tables(__doc__, [alone, thirty, greedy_guest])
