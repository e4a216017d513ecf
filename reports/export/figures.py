"""Charts as SVG and PDF, drawn without a browser or a network."""

import altair as alt
import vl_convert

INK = "#30343d"
PRINT_STYLE = {
    "background": "white",
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "axis": {
        "domain": False,
        "ticks": False,
        "gridColor": "#e6e8ec",
        "labelColor": INK,
        "labelFontSize": 12,
        "labelPadding": 6,
        "titleColor": INK,
        "titleFontSize": 13,
        "titleFontWeight": 400,
        "titlePadding": 10,
    },
    "legend": {"labelColor": INK, "labelFontSize": 12, "titleColor": INK, "titleFontWeight": 400},
}


def svg_and_pdf(chart: alt.TopLevelMixin) -> tuple[str, bytes]:
    with alt.data_transformers.disable_max_rows():
        specification = chart.to_dict(validate=False)
    svg = vl_convert.vegalite_to_svg(specification, config=PRINT_STYLE, allowed_base_urls=[])
    return svg, vl_convert.svg_to_pdf(svg)
