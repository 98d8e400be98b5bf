"""One look for every chart. The colours read well on both the light page and the dark one."""

from typing import Any

import plotly.graph_objects as go

GREEN = "#12a577"
GREY = "#7d8a99"
AMBER = "#e8a13a"
BLUE = "#3d8bdb"
OTHERS = ("#e0743c", "#9a6fdb", BLUE, "#d6598f", "#b3a326")

_GRID = "rgba(128, 140, 135, 0.18)"
_CLEAR = "rgba(0, 0, 0, 0)"


def translucent(color: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(color.removeprefix("#"))
    return f"rgba({red}, {green}, {blue}, {opacity})"


def styled(figure: go.Figure, height: int, **layout: Any) -> go.Figure:
    # Fixed ranges leave a finger on a chart free to scroll the page.
    axis = {
        "gridcolor": _GRID,
        "zerolinecolor": _GRID,
        "automargin": True,
        "fixedrange": True,
        "ticklabelstandoff": 5,
    }
    template = go.layout.Template(
        layout={
            "font": {"family": "Inter, system-ui, sans-serif", "size": 12},
            "paper_bgcolor": _CLEAR,
            "plot_bgcolor": _CLEAR,
            "margin": {"l": 0, "r": 8, "t": 8, "b": 0},
            "legend": {"orientation": "h", "x": 0, "y": 1, "yref": "container", "yanchor": "top"},
            "hoverlabel": {"bgcolor": "#1f2925", "font": {"color": "#ffffff"}, "namelength": -1},
            "xaxis": axis | {"showgrid": False, "title": {"standoff": 8}},
            "yaxis": axis | {"rangemode": "tozero", "title": {"standoff": 8}},
        }
    )
    return figure.update_layout(template=template, height=height, **layout)
