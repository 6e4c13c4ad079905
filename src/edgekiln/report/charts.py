"""The page's charts, each as the data URI of an SVG picture, in which a label can only be text."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from matplotlib import rc_context, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edgekiln.report.findings import Bin
from edgekiln.report.summary import ModelSummary, Summary
from edgekiln.tasks.classify import wilson

STYLE = {
    "svg.fonttype": "none",  # The browser has fonts for every script.
    "svg.hashsalt": "edgekiln",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
WIDTH, HEIGHT = 4.6, 3.2
MOST_NAMED, MOST_COUNTED = 10, 12


class _Chart:
    def __init__(self, height: float) -> None:
        self.figure = Figure((WIDTH, height))
        self.axes = self.figure.subplots()
        self.uri = ""


@contextmanager
def _drawing(height: float = HEIGHT) -> Iterator[_Chart]:
    with rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        yield (chart := _Chart(height))
        chart.figure.savefig(stream := io.BytesIO(), format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
    chart.uri = f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"


def _short(text: str, most: int) -> str:
    text = "".join(filter(str.isprintable, text))
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _percent(axes: Axes, title: str) -> None:
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    low, high = axes.get_ylim()
    axes.set_ylim(low, min(high, 1 + 0.03 * (high - low)))
    axes.set_ylabel(title)
    axes.grid(alpha=0.25)


def _named(chart: _Chart, models: Sequence[ModelSummary], marks: Sequence[Artist]) -> None:
    names = [_short(model.training.model, 26) for model in models[:MOST_NAMED]]
    chart.figure.legend(marks[:MOST_NAMED], names, loc="outside lower center", ncols=2)


def _height(models: Sequence[ModelSummary]) -> float:
    return HEIGHT + 0.1 * min(len(models), MOST_NAMED)


def _colour(number: int) -> str:
    return f"C{number}" if number < MOST_NAMED else "0.6"


def accuracy_against_latency(summary: Summary) -> str:
    models = [model for model in summary.ranked if model.fastest]
    with _drawing(_height(models)) as chart:
        axes, marks = chart.axes, []
        for number, model in enumerate(models):
            timed = [(one.latency, one.metrics["val"]) for one in model.engines if one.latency]
            values = np.array([[t.ms, t.noise_ms, s.value, s.value - s.low, s.high - s.value] for t, s in timed]).T
            bars = {"xerr": values[1], "yerr": values[3:].clip(min=0), "elinewidth": 0.8}
            marks.append(axes.errorbar(values[0], values[2], fmt="o", color=_colour(number), **bars)[0])
        front = [(one.latency.ms, one.metrics["val"].value) for one in summary.front() if one.latency]
        axes.step(*zip(*front, strict=True), where="post", color="0.4", linewidth=0.8, linestyle=":")
        if (engine := summary.featured.fastest) and engine.latency:
            axes.plot(engine.latency.ms, engine.metrics["val"].value, "o", color="k", fillstyle="none", markersize=14)
        if budget := summary.receipt.latency_budget_ms:
            axes.axvline(budget, color="C3", linestyle="--", linewidth=0.8)
        low, high = axes.get_xlim()
        if high > 20 * front[0][0]:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter(ticker.NullFormatter())
        else:
            axes.set_xlim(min(0, low), 1.05 * high)
        axes.set_xlabel("milliseconds for one image")
        _percent(axes, f"validation {summary.metric}")
        _named(chart, models, marks)
    return chart.uri


def curves(summary: Summary, column: str) -> str:
    models = [model for model in summary.ranked if model.curves]
    with _drawing(_height(models)) as chart:
        axes, marks = chart.axes, []
        for number, model in enumerate(models):
            points = np.array([(row["epoch"], row[column]) for row in model.curves]).T
            marks += axes.plot(*points, ".:" if column == "train_loss" else ".-", color=_colour(number), markersize=4)
            if column == "train_loss" and "val_loss" in model.curves[0]:
                axes.plot(points[0], [row["val_loss"] for row in model.curves], color=_colour(number))
        axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
        axes.set_xlabel("epoch")
        if column == "train_loss":
            axes.set_ylabel("loss (dotted: training)")
            axes.grid(alpha=0.25)
        else:
            _percent(axes, f"validation {summary.metric}")
        _named(chart, models, marks)
    return chart.uri


def confusion(labels: list[str], counts: np.ndarray) -> str:
    with _drawing(WIDTH * 0.9) as chart:
        axes, shares = chart.axes, counts / counts.sum(1, keepdims=True).clip(min=1)
        # By the root, so that a few mistakes show beside many hits.
        axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1, interpolation="none")
        names, size = [_short(label, 14) for label in labels], 9 if len(labels) <= MOST_COUNTED else 7
        axes.set_xticks(range(len(names)), names, rotation=60, ha="right", rotation_mode="anchor", size=size)
        axes.set_yticks(range(len(names)), names, size=size)
        axes.set(xlabel="answer", ylabel="label")
        for (row, column), count in np.ndenumerate(counts):
            if count:
                colour = "white" if shares[row, column] > 0.4 else "black"
                axes.text(column, row, str(count), ha="center", va="center", color=colour, size=size - 1.5)
    return chart.uri


def calibration(bins: list[Bin]) -> str:
    with _drawing(WIDTH * 0.9) as chart:
        axes, (scores, right, _) = chart.axes, np.array(bins).T
        intervals = np.array([wilson(one.right, one.answers) for one in bins]).T
        axes.plot([0, 1], [0, 1], color="0.6", linestyle="--", linewidth=0.8)
        axes.errorbar(scores, right, np.abs(intervals - right), fmt="o", elinewidth=0.8)
        axes.set(xlabel="score", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        _percent(axes, "how often it is right")
    return chart.uri
