-- What is known of each project's outcome. A column that `projects` lacks is written in as NULL.

-- `finished` decides. Where it says nothing, a start without a finish is unfinished, if any project has a finish.
CREATE OR REPLACE $scope MACRO effortframe_finished(flag, started, ended, any_ended) AS
    coalesce(
        CASE WHEN lower(trim(flag::VARCHAR)) IN ('true', 'yes', 'y', '1', '1.0') THEN true
            WHEN lower(trim(flag::VARCHAR)) IN ('false', 'no', 'n', '0', '0.0') THEN false END,
        NOT (any_ended AND started IS NOT NULL AND ended IS NULL)
    );

-- The mark is a list, or the text that a file made of one.
CREATE OR REPLACE $scope MACRO effortframe_imputed(mark) AS
    coalesce(regexp_matches(mark::VARCHAR, '(^|[\[{,;|"''])\s*effort\s*($$|[\]},;|"''])', 'i'), false);

-- `effort` is there only when it is final, and was measured. A tracker's duplicate is neither finished nor open.
CREATE OR REPLACE $scope VIEW project_outcomes AS
SELECT
    project_id,
    finished,
    CASE WHEN finished AND NOT imputed THEN effort END AS effort,
    CASE WHEN finished IS NOT FALSE THEN finish_date END AS finish_date
FROM (
    SELECT
        project_id,
        CASE WHEN $finished IS NOT NULL OR $ticket_state IS NULL THEN
            effortframe_finished($finished, $start_date, $finish_date, (SELECT count($finish_date) > 0 FROM $projects))
        END AS finished,
        effortframe_imputed($imputed) AS imputed,
        effort::DOUBLE AS effort,
        try_cast($finish_date AS DATE) AS finish_date
    FROM $projects
);

-- The work to do, in the order that the loads gave it. Whatever no load has placed comes last.
CREATE OR REPLACE $scope VIEW backlog_order AS
SELECT project_id, row_number() OVER (ORDER BY listed, project_id) AS place
FROM project_outcomes LEFT JOIN (
    SELECT unnest(ids) AS id, generate_subscripts(ids, 1) AS listed
    FROM (SELECT string_split(value, chr(31)) AS ids FROM settings WHERE name = 'backlog order')
) ON project_id::VARCHAR = id
WHERE NOT finished OR project_id IN (
    SELECT project_id FROM $projects WHERE effort IS NULL AND $finish_date IS NULL AND $finished IS NULL AND $ticket_state IS NULL
);

-- Effort per unit of size, over all of `quality_projects` and within each value of the usual peer groups.
CREATE OR REPLACE $scope VIEW productivity_percentiles AS
WITH rates AS (
    SELECT effort::DOUBLE / $size::DOUBLE AS rate, unnest($peer_groups) AS peers
    FROM quality_projects
    WHERE $size IS NOT NULL AND effort IS NOT NULL
        AND project_id IN (SELECT project_id FROM project_outcomes WHERE effort IS NOT NULL)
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
