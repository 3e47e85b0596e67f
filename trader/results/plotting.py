"""The chart that a result's `plot()` gives. Reports have many more."""

import html
import textwrap
from typing import TYPE_CHECKING

import pandas as pd

from trader.analysis.performance import drawdown

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def equity_figure(equity: pd.DataFrame, title: str) -> "Figure":
    """Each column of `equity` by date, above its drawdown."""
    from plotly.colors import qualitative
    from plotly.subplots import make_subplots

    figure = make_subplots(2, shared_xaxes=True, row_heights=[0.7, 0.3], vertical_spacing=0.04)
    for position, (name, curve) in enumerate(equity.items()):
        curve = curve.dropna()
        style = {
            "x": curve.index,
            "name": html.escape(str(name)),
            "legendgroup": str(position),
            "line": {"color": qualitative.D3[position % len(qualitative.D3)], "width": 1.4},
        }
        figure.add_scatter(y=curve, row=1, col=1, **style)
        figure.add_scatter(
            y=drawdown(curve, curve.iloc[0]), row=2, col=1, showlegend=False, **style
        )
    return figure.update_layout(
        title={"text": "<br>".join(map(html.escape, textwrap.wrap(title, 90))), "font_size": 14},
        template="plotly_white",
        hovermode="x unified",
        yaxis_title="Equity",
        yaxis2={"title": "Drawdown", "tickformat": ".0%"},
    )
