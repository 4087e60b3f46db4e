-- Written again after every write, because they depend on the columns of `projects`.
-- What is stored in a file must also run in DuckDB 1.4, where for one thing a stored if() does not.

CREATE OR REPLACE VIEW quality_projects AS FROM quality_projects($rule_set);
CREATE OR REPLACE VIEW quality_audit AS FROM quality_audit($rule_set);
CREATE OR REPLACE VIEW quality_funnel AS FROM quality_funnel($rule_set);

-- Effort per unit of size, over all of `quality_projects` and within each value of the usual peer groups.
CREATE OR REPLACE VIEW productivity_percentiles AS
WITH rates AS (
    SELECT effort::DOUBLE / size::DOUBLE AS rate, unnest($peer_groups) AS peers
    FROM quality_projects WHERE $measured AND size IS NOT NULL
), figures AS (
    SELECT
        peers.column_name,
        mode(peers.value ORDER BY peers.value) AS value,
        count(*) AS n,
        CASE WHEN n >= 5 THEN quantile_cont(rate, [0.1, 0.25, 0.5, 0.75, 0.9]) END AS rates
    FROM rates GROUP BY peers.column_name, lower(peers.value)
)
SELECT column_name, value, n, rates[1] AS p10, rates[2] AS p25, rates[3] AS median, rates[4] AS p75, rates[5] AS p90
FROM figures
ORDER BY column_name NULLS FIRST, value NULLS LAST;

CREATE OR REPLACE VIEW missing_values AS
SELECT column_name, missing, missing / nullif((SELECT count(*) FROM projects), 0) AS share
FROM (SELECT count(*) - count(nullif(trim(COLUMNS(*)::VARCHAR), '')) FROM projects)
UNPIVOT (missing FOR column_name IN (COLUMNS(*)));

-- Every recorded estimate of a project that now has an effort.
CREATE OR REPLACE VIEW estimate_accuracy AS
WITH actuals AS (SELECT project_id, effort::DOUBLE AS effort FROM projects WHERE $measured),
ledger AS (
    -- 'auto' and 'Auto()' are one model.
    SELECT rowid AS place, * REPLACE (
        CASE WHEN regexp_full_match(model, '\w+\(\)') THEN lower(rtrim(model, '()')) ELSE model END AS model
    ) FROM estimate_ledger
)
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
CREATE OR REPLACE VIEW accuracy_by_month AS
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
