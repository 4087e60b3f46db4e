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

-- Changes whenever something does that the quality macros and views were written from.
CREATE OR REPLACE MACRO quality_stamp() AS md5(concat(
    (SELECT string_agg(concat_ws('|', rule_set, step, rule, condition, array_to_string(needs, '|')), '|'
        ORDER BY rule_set, rule) FROM quality_rules),
    (SELECT any_value(value) FROM settings WHERE name = 'rule_set'),
    (SELECT string_agg(column_name, '|' ORDER BY column_name) FROM (DESCRIBE projects))
));
