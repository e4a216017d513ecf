"""The pages that both the app and the export show. Nothing here knows Streamlit."""

from reports.pages import baselines, overview

PAGES = [overview.PAGE, baselines.PAGE]
