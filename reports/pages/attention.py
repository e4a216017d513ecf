"""The thesis's Figures 3 and 4, for one window that the model has just read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import altair as alt
import numpy as np
import pandas as pd

from reports import charts
from reports.pages.attention_charts import heatmap, lines, share_fill
from reports.pages.lens_grid import ending_grid, ending_guesses
from reports.panels import Panel, counted
from reports.results import Rows
from reports.tokens import visible

NOT_STORED = "-- No query: the model computed this just now, and it is not stored."


@dataclass(frozen=True)
class ShownWindow:
    """Of a long window, only the first token and the last few dozen are shown."""

    length: int
    tokens: pd.DataFrame  # position, token_id, token: the N shown ones
    unread: pd.DataFrame  # The same for those that the reader has left off its end.
    guesses: pd.DataFrame  # position, layer, token_id, token: each layer's guess at the next one
    attention: np.ndarray  # [L, H, N, N]
    null_ratios: np.ndarray  # [L, H], over all of the window's rows


# Takes a run's name, text or token ids, and how many tokens to leave off their end.
type WindowRunner = Callable[[str, str | Sequence[int], int], ShownWindow]


def heads_panel(window: ShownWindow, layer: int, head: int) -> Panel:
    layers, heads = np.indices(window.null_ratios.shape).reshape(2, -1)
    frame = pd.DataFrame(
        {"layer": layers + 1, "head": heads, "null_ratio": window.null_ratios.ravel()}
    )
    base = alt.Chart().encode(
        alt.X("layer:O", title="Layer", axis=charts.bare_axis()).scale(paddingInner=0.04),
        alt.Y("head:O", title="Head", axis=charts.bare_axis(labelOverlap=False)).scale(
            paddingInner=0.1
        ),
    )
    tips = [("layer", "Layer"), ("head", "Head"), ("null_ratio", "Null ratio", ".1%")]
    cells = base.mark_rect(cornerRadius=2, cursor="pointer").encode(
        fill=share_fill("null_ratio", "Null ratio", max(float(window.null_ratios.max()), 0.1)),
        tooltip=[charts.tip(*tip) for tip in tips],
    )
    outline = base.mark_rect(filled=False, stroke=charts.ORANGE, strokeWidth=3).transform_filter(
        layer=layer, head=head
    )
    click = alt.selection_point("cell", fields=["layer", "head"], toggle=False)
    chart = alt.layer(cells.add_params(click), outline, data=frame)
    return Panel(
        "heads",
        "Every head",
        "The share of this window's rows that put nearly all of a head's attention on the first "
        "token. Click a head to see it below.",
        counted(window.length, "token"),
        Rows(frame, NOT_STORED),
        chart=chart.properties(width=charts.WIDTH, height=alt.Step(18)),
    )


def head_panel(window: ShownWindow, layer: int, head: int) -> Panel:
    labels, links = _links(window, window.attention[layer - 1, head])
    both = alt.hconcat(heatmap(labels, links), lines(labels, links), spacing=12)
    cut = len(labels) > len(window.tokens)
    return Panel(
        "head",
        f"Layer {layer}, head {head}: null ratio {window.null_ratios[layer - 1, head]:.1%}, "
        f"null weight {window.attention[layer - 1, head, -1, 0]:.1%}",
        "Each row is a token, and shows how it divides its attention among itself and the tokens "
        "before it. The lines say the same: the thicker, the more. The last token is the one that "
        "predicts, and the null weight is its attention on the first."
        + (" The second column sums the tokens that don't fit." if cut else ""),
        counted(window.length, "token"),
        Rows(links, NOT_STORED),
        chart=both.resolve_scale(fill="independent", opacity="independent"),
    )


def grid_panel(window: ShownWindow, following: pd.DataFrame | None) -> Panel:
    """`following` is the row of the token after the window, where that is known."""
    guesses = ending_guesses(window.guesses)
    following = window.unread[:1] if len(window.unread) else following
    return Panel(
        "layer-grid",
        "Layer by layer",
        "The top row is the end of the window, and then the token after it. Under each is what "
        "every layer predicted in its place, through the run's lens.",
        counted(guesses["position"].nunique(), "prediction"),
        Rows(guesses, NOT_STORED),
        chart=ending_grid(window.tokens, window.guesses, following),
    )


def _links(window: ShownWindow, weights: np.ndarray) -> tuple[list[str], pd.DataFrame]:
    """Tokens are keyed by their slot on the axis, since texts repeat."""
    labels = [visible(token) for token in window.tokens["token"]]
    slots = np.arange(len(labels))
    if hidden := window.length - len(labels):
        labels.insert(1, f"({hidden:,} more)")
        slots[1:] += 1
        weights = np.insert(weights, 1, np.maximum(0, 1 - weights.sum(axis=1)), axis=1)
    links = [
        (slot, labels[slot], to, labels[to], float(row[to]))
        for slot, row in zip(slots, weights, strict=True)
        for to in range(slot + 1)
    ]
    return labels, pd.DataFrame(links, columns=["from", "from_token", "to", "to_token", "weight"])
