-- The rules in order, and which of them the columns of `projects` allow.
CREATE OR REPLACE VIEW quality_steps AS
SELECT
    rule_set,
    row_number() OVER (PARTITION BY rule_set ORDER BY step NULLS LAST, rule) AS step,
    rule,
    coalesce(description, condition) AS description,
    condition,
    list_filter(needs, lambda name: NOT list_contains($columns::VARCHAR[], lower(name))) AS absent_columns,
    len(absent_columns) > 0 AS skipped
FROM quality_rules
ORDER BY rule_set, step;

CREATE OR REPLACE MACRO quality_stamp() AS
(SELECT md5(coalesce(string_agg(concat_ws(chr(10), rule_set, step, rule, condition, needs), chr(10) ORDER BY rule_set, rule), ''))
 FROM quality_rules);
