"""Read, impute, drop outliers and estimate: HISTORY NEW, with the estimates on standard output."""

import sys

import effortframe as ef

history, new = ef.read(sys.argv[1]), ef.read(sys.argv[2])
features = history.columns[2:]
kept = history.effort.impute(features, "knn").effort.drop_outliers(features)
print(*kept.effort.analogy(new.effort.impute(features, "knn", donors=history), features, k=10, trim=None)["estimate"])
