"""The same job as with_effortframe.py, with pandas, scikit-learn and statsmodels."""

import sys

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.impute import KNNImputer
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import MinMaxScaler, StandardScaler

history, new = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
features = list(history.columns[2:])
scaler = StandardScaler().fit(history[features])
imputer = KNNImputer(n_neighbors=2).fit(scaler.transform(history[features]))
x, x_new = (scaler.inverse_transform(imputer.transform(scaler.transform(frame[features]))) for frame in (history, new))
design = sm.add_constant(np.column_stack([np.log(x[:, 0]), x[:, 1:]]))
kept = sm.OLS(np.log(history["effort"].to_numpy()), design).fit().get_influence().cooks_distance[0] <= 4 / len(x)
scaler = MinMaxScaler().fit(x[kept])
model = KNeighborsRegressor(10, n_jobs=-1).fit(scaler.transform(x[kept]), (history["effort"] / history["size"])[kept])
print(*model.predict(scaler.transform(x_new)) * new["size"])
