"""What each head does, what kinds of head there are, and whether languages differ."""

from collections.abc import Iterator

import altair as alt
import pandas as pd

from reports import charts, tables
from reports.pages import head_costs
from reports.pages.attention_charts import share_fill
from reports.pages.head_map import ROLES, SCORES, clickable_map, named, not_read, rows_read
from reports.pages.one_head import one_head
from reports.panels import Note, Page, Panel, answer, counted
from reports.results import Rows, from_view
from reports.selection import Selection
from reports.tables import Cell, Column, Table

# A head that gives a role less of its attention than this is not said to have it.
NOTABLE = 0.2
LISTED = 10


def head_roles(selection: Selection) -> Rows:
    rows = selection.read("head_roles", "layer", "head")
    return Rows(named(rows.frame[rows.frame["rows"] > 0]), rows.sql)


def roles(selection: Selection) -> Iterator[Panel | Note]:
    rows = head_roles(selection)
    if rows.frame.empty:
        yield not_read(selection)
        return
    means = rows.frame.groupby(["layer", "head", "name"], as_index=False)[[*SCORES]].mean()
    yield answer(_leaders(means, rows.frame["language"].nunique()))

    controls = selection.controls
    colourings = {"cluster": "Cluster"} if rows.frame["cluster"].notna().all() else {}
    colourings |= {score: title for score, (title, _, _) in SCORES.items()}
    chosen = controls.each("colour", "Colour by", colourings)
    leader = means["name"][means["induction"].idxmax()]
    head = controls.choose("head", "Head", {name: name for name in means["name"]}, leader)
    for colouring in chosen:
        outlined = head if controls.interactive else ""
        if colouring == "cluster":
            yield cluster_map(rows, outlined)
        else:
            yield score_map(rows, means, colouring, outlined)
    yield from one_head(selection, rows, head)


def _leaders(means: pd.DataFrame, languages: int) -> str:
    found = []
    for role in ("induction", "previous_token", "duplicate_token"):
        best, title = means.loc[means[role].idxmax()], ROLES[role].lower().replace(" ", "-")
        if best[role] >= NOTABLE:
            found.append(f"The strongest {title} head is {best['name']} ({best[role]:.0%}).")
        else:
            found.append(f"No head's {title} score reaches {NOTABLE:.0%}.")
    null = (means["null_weight"] > 0.5).sum()
    over = f", as means over {languages} languages" if languages > 1 else ""
    return (
        f"{' '.join(found)} {null} of {len(means)} heads put most of their attention on the first "
        f"token. Figures are shares of a head's attention{over}, without white space."
    )


def cluster_map(rows: Rows, outlined: str) -> Panel:
    votes = rows.frame.value_counts(["layer", "head", "name", "cluster"], sort=False)
    frame = votes.sort_values(ascending=False, kind="stable").reset_index().drop_duplicates("name")
    scale = alt.Scale(domain=sorted(set(rows.frame["cluster"])), range=charts.PALETTE)
    legend = alt.Legend(orient="top", columns=4, labelLimit=0)
    fill = alt.Fill("cluster:N", title=None, scale=scale, legend=legend)
    return Panel(
        "map-cluster",
        "Every head, by cluster",
        "Each head has the colour of the cluster that it falls into in most of these languages. A "
        "cluster is named after the role that marks it. Layers count from 1 and heads from 0.",
        rows_read(rows.frame),
        rows,
        chart=clickable_map(frame, fill, charts.tip("cluster", "Cluster"), outlined),
        click_sets="head",
    )


def score_map(rows: Rows, means: pd.DataFrame, score: str, outlined: str) -> Panel:
    title, _, factor = SCORES[score]
    number_format = ".0%" if factor == 100 else ".2f"
    top = float(means[score].fillna(0).max()) or 1
    fill = share_fill(score, None, top, orient="top", format=number_format)
    return Panel(
        f"map-{score.replace('_', '-')}",
        f"Every head: {title.lower()}",
        f"{MEANINGS[score]}, as a mean over these languages. Layers count from 1 and heads from 0.",
        rows_read(rows.frame),
        rows,
        chart=clickable_map(means, fill, charts.tip(score, title, number_format), outlined),
        click_sets="head",
    )


MEANINGS = {
    "induction": "The attention that goes to what followed earlier copies of the current token",
    "previous_token": "The attention that goes to the token before",
    "duplicate_token": "The attention that goes to earlier copies of the current token",
    "null_weight": "The attention that goes to the window's first token",
    "same_line": "The attention that stays on the current line",
    "matching_bracket": "The attention that goes to the innermost open bracket",
    "sink_rate": "The share of windows whose first 64 rows put over 0.3 on the first token",
    "output_norm": "The length of what the head writes, over the mean of its layer",
    "entropy": "How widely the attention is spread, in nats",
    "distance": "How many tokens back the attention goes",
}


def clusters(selection: Selection) -> Iterator[Panel | Note]:
    rows = head_roles(selection)
    if rows.frame["cluster"].isna().all():
        yield not_read(selection)
        return
    centres = selection.fetch(from_view("head_clusters", run=selection.run))
    sizes = pd.crosstab(rows.frame["cluster"], rows.frame["label"])
    labels = rows.frame["label"].unique().tolist()
    frame = centres.frame.join(sizes, on="cluster").fillna(0).sort_values("cluster")
    yield answer(_agreement(rows.frame))
    yield Panel(
        "cluster-centres",
        "What marks each cluster",
        "The percentage of attention that goes to each role at the cluster's centre. Clusters are "
        "found by k-means on the standardised scores, once over all languages. Roles overlap.",
        rows_read(rows.frame),
        centres,
        table=Table.of(
            frame,
            [
                tables.text("Cluster", "cluster"),
                *(tables.percent(t, r, 0) for r, t in ROLES.items()),
            ],
        ),
    )
    yield Panel(
        "cluster-sizes",
        "Heads in each cluster",
        "A head is put in the nearest cluster in each language by itself, so it may change.",
        rows_read(rows.frame),
        rows,
        table=Table.of(
            frame,
            [tables.text("Cluster", "cluster"), *(tables.number(each, each) for each in labels)],
        ),
    )


def _agreement(frame: pd.DataFrame) -> str:
    kinds, languages = frame.groupby("name")["cluster"].nunique(), frame["language"].nunique()
    if languages == 1:
        sizes = frame["cluster"].value_counts()
        return f"The largest cluster is {sizes.index[0]!r}, with {counted(sizes.iloc[0], 'head')}."
    same = (kinds == 1).sum()
    return f"{same} of {len(kinds)} heads are in the same cluster in all {languages} languages."


def languages(selection: Selection) -> Iterator[Panel | Note]:
    rows = head_roles(selection)
    if rows.frame.empty:
        yield not_read(selection)
        return
    if rows.frame["language"].nunique() < 2:
        yield Note("Heads have been read in only one of these languages, so none can be compared.")
        return
    gaps = _widest_gaps(rows.frame)
    if (top := gaps.iloc[0])["is_apart"]:
        yield answer(
            f"The widest gap beyond its intervals is in head {top['name']}. Its "
            f"{ROLES[top['role']].lower()} score is {top['most']:.0%} in {top['most_in']} and "
            f"{top['least']:.0%} in {top['least_in']}. It was picked from {len(gaps):,} gaps, so "
            "expect less on other files."
        )
    else:
        yield answer(
            "No head's scores differ between languages by more than their intervals. Four times as "
            "many files would halve those."
        )
    columns = [
        Column(
            "Head", lambda row: Cell(row["name"], link=selection.link("heads", head=row["name"]))
        ),
        Column("Role", lambda row: Cell(ROLES[row["role"]])),
        tables.text("Language", "most_in", "Highest"),
        tables.percent("%", "most", group="Highest"),
        tables.text("Language", "least_in", "Lowest"),
        tables.percent("%", "least", group="Lowest"),
    ]
    yield Panel(
        "widest-gaps",
        "Where languages differ most",
        "The heads and roles with the widest gap between two languages, with 95% intervals. "
        "Gaps beyond their intervals come first. A score also depends on the code: where tokens "
        "repeat more, induction has more to find.",
        f"{counted(len(gaps), 'gap')}, from {rows_read(rows.frame)}",
        rows,
        table=Table.of(gaps.head(LISTED), columns),
    )


def _widest_gaps(frame: pd.DataFrame) -> pd.DataFrame:
    """For each head and role, its highest and lowest language. Clear gaps come first, by width."""
    by_head, gaps = frame.groupby("name"), []
    for role in ROLES:
        sides = []
        for side, rows in {"most": by_head[role].idxmax(), "least": by_head[role].idxmin()}.items():
            names = {"label": f"{side}_in"} | {
                role + end: side + end for end in ("", "_low", "_high")
            }
            sides.append(frame.loc[rows].set_index("name")[[*names]].rename(columns=names))
        gaps.append(pd.concat(sides, axis=1).assign(role=role))
    found = pd.concat(gaps).reset_index().eval("gap = most - least")
    found["is_apart"] = found["most_low"] > found["least_high"]
    return found.sort_values(["is_apart", "gap"], ascending=False, kind="stable")


PAGE = Page(
    "heads",
    "Heads",
    "hub",
    "What each attention head looks at, and what is lost without it.",
    {"Roles": roles, "Clusters": clusters, "Languages": languages, "Costs": head_costs.costs},
)
