"""The pages that both the app and the export show. Nothing here knows Streamlit."""

from reports.pages import (
    baselines,
    compare,
    completions,
    depth,
    explorer,
    heads,
    null_attention,
    overview,
    rankings,
)

PAGES = [
    overview.PAGE,
    rankings.PAGE,
    depth.PAGE,
    null_attention.PAGE,
    heads.PAGE,
    completions.PAGE,
    explorer.PAGE,
    compare.PAGE,
    baselines.PAGE,
]
