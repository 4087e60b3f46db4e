#!/bin/sh
# A SQL user's review of an ISBSG export, with no Python of their own: sh examples/isbsg.sh EXPORT REPOSITORY
set -e
effortframe load "$2" "$1" --preset isbsg

effortframe sql "$2" "FROM quality_funnel"

effortframe sql "$2" "
    SELECT project_id, size, effort, outlier_reason
    FROM flag_outliers('quality_projects', ['size', 'platform']) WHERE is_outlier
    ORDER BY outlier_score DESC LIMIT 5"

effortframe sql "$2" "
    WITH results AS (FROM backtest('quality_projects', ['size', 'platform', 'language'], folds := 5, models := {
        rate: 'productivity', paper: {method: 'analogy', impute: 'knn', outliers: 'cooks'}, recommended: 'auto'
    }))
    SELECT model, error, baseline_error, p_holm, verdict FROM compare('results', 'rate', metric := 'log_error')"
