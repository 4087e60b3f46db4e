-- A view cannot run SQL that is stored in a table, so the conditions of `quality_steps` are written into this macro,
-- again after every write. The stamp stops it from answering by old rules after an edit in another client.
CREATE OR REPLACE MACRO quality_verdicts(rule_set_name) AS TABLE
SELECT
    *,
    CASE rule_set_name $passes ELSE error('There is no rule set ' || rule_set_name || '. See quality_rules.') END
        AS __passes,
    list_filter(CASE rule_set_name $verdicts END, lambda __check: __check.verdict IS NOT TRUE) AS __failures
FROM projects
WHERE (SELECT CASE WHEN quality_stamp() = $stamp THEN true ELSE error(
    'The rules or columns were changed outside effortframe. To apply that, connect once with write=True.'
) END);

CREATE OR REPLACE MACRO quality_projects(rule_set_name) AS TABLE
SELECT * EXCLUDE (__passes, __failures) FROM quality_verdicts(rule_set_name) WHERE __passes;

CREATE OR REPLACE MACRO quality_audit(rule_set_name) AS TABLE
SELECT
    project_id,
    __passes AS passes,
    list_transform(__failures, lambda failure: failure.rule) AS failed_rules,
    list_transform(__failures, lambda failure:
        failure.rule || CASE WHEN failure.verdict IS NULL THEN ': a value is missing' ELSE ': not met' END
    ) AS reasons
FROM quality_verdicts(rule_set_name);

-- DuckDB 1.4.0 and 1.4.1 lose a stored macro's WITH clause, so there is none. The full join makes
-- `quality_verdicts` run, and so raise, even for a rule set that has no steps.
CREATE OR REPLACE MACRO quality_funnel(rule_set_name) AS TABLE
SELECT
    step,
    rule,
    coalesce(n, 0) AS removed,
    ((SELECT count(*) FROM projects) - sum(coalesce(n, 0)) OVER (ORDER BY step))::BIGINT AS remaining,
    skipped,
    CASE WHEN skipped THEN description || ' (skipped: no column ' || array_to_string(absent_columns, ', ') || ')'
        ELSE description END AS description
FROM (FROM quality_steps WHERE rule_set = rule_set_name)
FULL JOIN (
    SELECT __passes AS passes, __failures[1].rule AS rule, count(*) AS n FROM quality_verdicts(rule_set_name) GROUP BY ALL
) USING (rule)
WHERE CASE WHEN passes IS NULL OR NOT passes THEN step IS NOT NULL END
ORDER BY step;
