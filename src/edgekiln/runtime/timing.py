"""Latency, measured so that rivals share the machine's drift."""

import platform
import statistics
import time
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from edgekiln.runtime.backends import backend
from edgekiln.runtime.engine import Engine
from edgekiln.runtime.manifest import Latency
from edgekiln.runtime.replay import synthetic_pixels

ROUNDS = 15
LEAST_NOISE = 0.03


@cache
def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    name = fields.get("model name") or fields.get("Model") or platform.processor() or platform.machine()
    flags = (fields.get("flags") or fields.get("Features") or "").split()
    speedups = ("avx2", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_int8", "asimddp", "i8mm")
    return f"{name} ({', '.join([platform.machine(), *(flag for flag in speedups if flag in flags)])})"


def hardware(target: str) -> str | None:
    """What the target's engines run on here; None if they do not run."""
    side = backend(target)
    return None if side.obstacle() else getattr(side, "hardware", processor)()


def time_rounds(calls: Sequence[Callable[[], object]], seconds: float) -> list[list[float]]:
    """Each call's milliseconds in each of the interleaved rounds, which take about `seconds` for each call."""
    _warm_up, *rounds = ([_median_ms(call, seconds / ROUNDS) for call in calls] for _ in range(ROUNDS + 1))
    return rounds


def time_calls(calls: Sequence[Callable[[], object]], threads: int | None, seconds: float = 0.4) -> list[Latency]:
    latencies = []
    for medians in zip(*time_rounds(calls, seconds), strict=True):
        low, middle, high = statistics.quantiles(medians, n=4)
        noise = max((high - low) / 2, LEAST_NOISE * middle)
        latencies.append(Latency(ms=middle, noise_ms=noise, threads=threads, hardware=processor()))
    return latencies


def time_engines(engines: Sequence[Engine], threads: int | None, seconds: float = 0.4) -> list[Latency]:
    def call(engine: Engine) -> Callable[[], object]:
        # The finer picture: selective search takes longer on more regions.
        pixels = synthetic_pixels(engine.manifest.input)[1:]
        return lambda: engine.run(pixels)

    timed = zip(engines, time_calls([call(engine) for engine in engines], threads, seconds), strict=True)
    return [latency.model_copy(update={"hardware": hardware(engine.manifest.target)}) for engine, latency in timed]


def ties(one: Latency, other: Latency) -> bool:
    return abs(one.ms - other.ms) <= max(one.noise_ms, other.noise_ms)


def _median_ms(call: Callable[[], object], seconds: float) -> float:
    call()  # A rival has just emptied the caches.
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while (started := time.perf_counter()) < deadline or not times:
        call()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)
