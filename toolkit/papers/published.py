"""Tables 1, 3 and 4 of Liao, Datta and Willke's Gunther paper. Its Cluster1 is bound by disks, and 2 by the network."""

import pandas as pd

TABLE_1 = pd.DataFrame(
    [(8, 4, 64, 1847, 18, 16), (8, 4, 256, 1600, 11, 8), (6, 6, 384, 1417, 9.8, 6)],
    columns=["map slots", "reduce slots", "reduce tasks", "job (s)", "mean map (s)", "standard deviation (s)"],
).assign(source="published")

TABLE_3 = pd.DataFrame(
    [("Cluster1", 20, 15, 14, 12), ("Cluster2", 24, 10, 21, 10)],
    columns=["testbed", "Sort", "TeraSort", "Nutch", "Kmeans"],
).assign(source="published")

TABLE_4 = pd.DataFrame(
    [
        ("Cluster1", "Sort", 14, 3.9, 20, 29.48),
        ("Cluster1", "Kmeans", 7, 24.77, 12, 25),
        ("Cluster1", "TeraSort", 14, 0, 15, 30),
        ("Cluster1", "Nutch", 4, 6.77, 14, 15),
        ("Cluster2", "Sort", 10, 7, 24, 11),
        ("Cluster2", "Kmeans", 5, 11.5, 12, 12),
        ("Cluster2", "TeraSort", 5, 0, 10, 0),
        ("Cluster2", "Nutch", 14, 25, 21, 33),
    ],
    columns=["testbed", "job", "trials, 2 knobs", "gain (%), 2 knobs", "trials, 6 knobs", "gain (%), 6 knobs"],
).assign(source="published")
