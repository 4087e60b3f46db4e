-- The quality rules. A project passes a rule when its condition is true; false and NULL both fail.
-- A rule is skipped where `projects` lacks a column that it needs. Rules without a step come last, by name.

CREATE TABLE quality_rules (
    rule_set    VARCHAR NOT NULL DEFAULT 'standard',
    step        INTEGER,
    rule        VARCHAR NOT NULL,
    condition   VARCHAR NOT NULL,
    needs       VARCHAR[] NOT NULL DEFAULT [],
    description VARCHAR,
    PRIMARY KEY (rule_set, rule)
);

-- `rule_set` is the one that the quality views apply.
CREATE TABLE settings (name VARCHAR PRIMARY KEY, value VARCHAR NOT NULL);
INSERT INTO settings VALUES ('rule_set', 'standard');

INSERT INTO quality_rules
WITH rules (rule, condition, needs, description) AS (VALUES
    ('data_quality', 'upper(trim(data_quality::VARCHAR)) IN (''A'', ''B'')',
        ['data_quality'], 'Data quality is rated A or B'),
    ('ufp_rating', 'upper(trim(ufp_rating::VARCHAR)) IN (''A'', ''B'')',
        ['ufp_rating'], 'The function point count is rated A or B'),
    ('ifpug_4', 'regexp_matches(count_approach::VARCHAR, ''^\s*IFPUG\s*[4-9]'', ''i'')',
        ['count_approach'], 'Size was counted by IFPUG 4 or later'),
    ('whole_life_cycle', 'normalised_effort::DOUBLE = effort::DOUBLE',
        ['normalised_effort', 'effort'], 'Normalised effort equals recorded effort'),
    ('resource_level_1', 'resource_level::DOUBLE = 1',
        ['resource_level'], 'Effort is that of the development team alone'),
    ('level1_effort_present', 'normalised_effort_level1 IS NOT NULL',
        ['normalised_effort_level1'], 'Normalised level 1 effort is present'),
    ('level1_effort_recorded', 'normalised_effort_level1::DOUBLE = effort::DOUBLE',
        ['normalised_effort_level1', 'effort'], 'Normalised level 1 effort equals recorded effort')
), rule_sets (rule_set, members) AS (VALUES
    ('standard', ['data_quality', 'ifpug_4', 'whole_life_cycle', 'resource_level_1']),
    ('strict', ['data_quality', 'ufp_rating', 'level1_effort_present', 'level1_effort_recorded', 'ifpug_4']),
    ('rated', ['data_quality'])
)
SELECT rule_set, list_position(members, rule) AS step, rules.*
FROM rule_sets JOIN rules ON list_contains(members, rule)
ORDER BY rule_set, step;
