"""Figures of applications and their classes."""

import plotly.graph_objects as go
from scipy.cluster.hierarchy import dendrogram, leaves_list

from toolkit.classify.clusters import Clusters
from toolkit.views.style import BLUE, DOTTED, GREEN, GREY, ORANGE, RED, figure, plain

_COLOURS = {"C": BLUE, "M": GREEN, "I": ORANGE, "H": RED}
_LEAF_STEP = 10  # SciPy's, between leaves.


def _frame(clusters: Clusters, title: str, x_title: str) -> go.Figure:
    return figure(f"{title} (from measured profiles)", x_title, "", height=200 + 20 * len(clusters.classes))


def tree(clusters: Clusters) -> go.Figure:
    drawn = dendrogram(clusters.tree, no_plot=True)
    leaves = clusters.classes.iloc[drawn["leaves"]]
    places = [_LEAF_STEP * (i + 0.5) for i in range(len(leaves))]
    chart = _frame(clusters, f"{clusters.numbers.max()} clusters at a cut of {clusters.cut:g}", "distance")
    x, y = ([point for link in drawn[name] for point in (*link, None)] for name in ("dcoord", "icoord"))
    chart.add_scatter(x=x, y=y, mode="lines", line={"color": GREY, "width": 1}, showlegend=False, hoverinfo="skip")
    for name, colour in _COLOURS.items():
        if own := [place for place, kind in zip(places, leaves, strict=True) if kind == name]:
            marker = {"color": colour, "size": 11}
            chart.add_scatter(x=[0] * len(own), y=own, mode="markers", marker=marker, name=clusters.meaning(name))
    chart.add_vline(clusters.cut, line=DOTTED, opacity=1, annotation_text="cut")
    chart.update_layout(legend={"orientation": "h", "y": 0, "yref": "container", "yanchor": "bottom"})
    chart.update_xaxes(range=[-0.03, 1.05 * max(clusters.cut, clusters.tree[-1, 2])])
    return chart.update_yaxes(tickvals=places, ticktext=[plain(name) for name in leaves.index])


def heat_map(clusters: Clusters) -> go.Figure:
    levels = clusters.levels.iloc[leaves_list(clusters.tree)]
    chart = _frame(clusters, "Each feature on its fixed scale", "feature")
    names = [plain(name) for name in levels.index]
    options = {"zmin": 0, "zmax": 1, "colorscale": "Blues", "texttemplate": "%{z:.2f}", "colorbar_title": "level"}
    return chart.add_heatmap(z=levels.to_numpy().tolist(), x=clusters.features, y=names, **options)
