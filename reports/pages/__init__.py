"""The pages that both the app and the export show. Nothing here knows Streamlit."""

from reports.pages import baselines, compare, explorer, overview

PAGES = [overview.PAGE, explorer.PAGE, compare.PAGE, baselines.PAGE]
