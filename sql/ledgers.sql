-- How the recorded estimates, totals and dates moved, and how they turned out.

-- 'auto' and 'Auto()' are one model.
CREATE OR REPLACE $scope MACRO effortframe_model(model) AS
    CASE WHEN regexp_full_match(model, '\w+\(\)') THEN lower(rtrim(model, '()')) ELSE model END;

-- Every recorded estimate of a project whose effort is now final.
CREATE OR REPLACE $scope VIEW estimate_accuracy AS
WITH actuals AS (SELECT project_id, effort FROM project_outcomes WHERE effort IS NOT NULL),
ledger AS (SELECT rowid AS place, * REPLACE (effortframe_model(model) AS model) FROM estimate_ledger)
SELECT
    actuals.project_id,
    model,
    recorded_at,
    row_number() OVER (PARTITION BY ledger.project_id, model ORDER BY recorded_at, place) AS revision,
    effort,
    estimate,
    low,
    high,
    estimate - effort AS error,
    mre(effort, estimate) AS mre,
    log_ratio(effort, estimate) AS log_ratio,
    covered(effort, low, high) AS covered,
    hindsight,
    level,
    features,
    version,
    data_hash
FROM ledger JOIN actuals ON ledger.project_id = actuals.project_id::VARCHAR
ORDER BY recorded_at, place;

-- A project counts once per model, by its first estimate, and only if that was made before its effort was known.
CREATE OR REPLACE $scope VIEW accuracy_by_month AS
SELECT
    date_trunc('month', recorded_at)::DATE AS month,
    model,
    count(*) AS n,
    mae(effort, estimate) AS mae,
    mmre(effort, estimate) AS mmre,
    mdmre(effort, estimate) AS mdmre,
    pred(effort, estimate) AS pred25,
    bias(effort, estimate) AS bias,
    coverage(effort, low, high) AS coverage
FROM estimate_accuracy
WHERE revision = 1 AND NOT hindsight
GROUP BY ALL
ORDER BY month, model;

-- Each recorded total beside the one before it. `added` and `removed` count the change in its members.
CREATE OR REPLACE $scope VIEW total_history AS
WITH ledger AS (SELECT * REPLACE (effortframe_model(model) AS model) FROM total_ledger),
revisions AS (
    SELECT
        *,
        row_number() OVER plan AS revision,
        lag(estimate) OVER plan AS earlier,
        lag(members) OVER plan AS before,
        len(members) + len(before) - list_unique(list_concat(members, before))::BIGINT AS kept
    FROM ledger
    WINDOW plan AS (PARTITION BY name, group_name, model ORDER BY recorded_at, record_id)
)
SELECT
    record_id,
    name,
    group_name,
    model,
    recorded_at,
    revision,
    projects,
    len(members) - kept AS added,
    len(before) - kept AS removed,
    estimate,
    low,
    high,
    estimate - earlier AS change,
    level,
    hindsight
FROM revisions
ORDER BY recorded_at, record_id, group_name NULLS LAST;

-- Every recorded total of which each member's effort is now final.
CREATE OR REPLACE $scope VIEW total_accuracy AS
WITH actuals AS (
    SELECT record_id, group_name, sum(effort) AS effort
    FROM (SELECT record_id, group_name, unnest(members) AS member FROM total_ledger)
    LEFT JOIN project_outcomes ON member = project_id::VARCHAR
    GROUP BY ALL HAVING count(effort) = count(*)
)
SELECT
    totals.* EXCLUDE (added, removed, change),
    effort,
    estimate - effort AS error,
    mre(effort, estimate) AS mre,
    log_ratio(effort, estimate) AS log_ratio,
    covered(effort, low, high) AS covered
FROM total_history AS totals
JOIN actuals ON totals.record_id = actuals.record_id AND totals.group_name IS NOT DISTINCT FROM actuals.group_name
ORDER BY recorded_at, totals.record_id, totals.group_name NULLS LAST;

-- When each forecast had its whole backlog done, and by how many days that was later than in the one before.
CREATE OR REPLACE $scope VIEW forecast_history AS
WITH ends AS (
    SELECT * REPLACE (effortframe_model(model) AS model) FROM forecast_ledger
    QUALIFY place = max(place) OVER (PARTITION BY record_id)
)
SELECT
    record_id,
    name,
    model,
    recorded_at,
    row_number() OVER plan AS revision,
    place AS items,
    done,
    done_low,
    done_high,
    done - lag(done) OVER plan AS slip_days,
    level
FROM ends
WINDOW plan AS (PARTITION BY name, model ORDER BY recorded_at, record_id)
ORDER BY recorded_at, record_id;

-- A forecast date is for an item and all before it, so it is scored once they have all finished, by the last of them.
CREATE OR REPLACE $scope VIEW forecast_accuracy AS
WITH actuals AS (
    SELECT ledger.*, max(finish_date) OVER so_far AS actual
    FROM forecast_ledger AS ledger
    LEFT JOIN project_outcomes AS outcomes ON ledger.project_id = outcomes.project_id::VARCHAR
    WINDOW so_far AS (PARTITION BY record_id ORDER BY place)
    QUALIFY bool_and(finish_date IS NOT NULL) OVER so_far
)
SELECT
    record_id,
    forecasts.name,
    forecasts.model,
    forecasts.recorded_at,
    revision,
    place,
    project_id,
    actuals.done,
    actuals.done_low,
    actuals.done_high,
    actual,
    actuals.done - actual AS error_days,
    CASE WHEN actuals.done_low IS NOT NULL AND actuals.done_high IS NOT NULL
        THEN actual BETWEEN actuals.done_low AND actuals.done_high END AS covered,
    actuals.level,
    hindsight
FROM actuals JOIN forecast_history AS forecasts USING (record_id)
ORDER BY forecasts.recorded_at, record_id, place;
