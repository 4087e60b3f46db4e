-- What the macro of each verb (macro.sql) calls.

CREATE OR REPLACE TEMP MACRO effortframe_verb(verb, arguments, options) AS TABLE
FROM query($plan(to_json([to_json(verb), to_json(arguments), to_json(options)])));

-- Over lists, for GROUP BY. Lists that pair up must be in one order, as list(a), list(b) of one group are.

CREATE OR REPLACE TEMP MACRO robust_z(numbers) AS $robust_z(numbers::DOUBLE[]);
CREATE OR REPLACE TEMP MACRO filtered_mean(numbers, trim := 1.65) AS $filtered_mean(numbers::DOUBLE[], [trim::DOUBLE]);
CREATE OR REPLACE TEMP MACRO wilcoxon(differences) AS $wilcoxon(differences::DOUBLE[]),
    (one, other) AS $wilcoxon(one::DOUBLE[], other::DOUBLE[]);
CREATE OR REPLACE TEMP MACRO sa(actuals, estimates) AS $sa(actuals::DOUBLE[], estimates::DOUBLE[]);

-- What the queries in call.sql are made of.

CREATE OR REPLACE TEMP MACRO effortframe_key(name) AS trim(regexp_replace(lower(name), '[\s_-]+', ' ', 'g'));
CREATE OR REPLACE TEMP MACRO effortframe_among(name, names) AS
    list_contains(list_transform(names::VARCHAR[], lambda other: effortframe_key(other)), effortframe_key(name));
CREATE OR REPLACE TEMP MACRO effortframe_untyped(x) AS NULL;
CREATE OR REPLACE TEMP MACRO effortframe_named(x, value) AS value;
CREATE OR REPLACE TEMP MACRO effortframe_widened(x DOUBLE) AS x::DOUBLE, (x) AS x;
CREATE OR REPLACE TEMP MACRO effortframe_cell(cells, name, old) AS
    CASE WHEN map_contains(cells, name) THEN cast_to_type(cells[name], old) ELSE old END;
CREATE OR REPLACE TEMP MACRO effortframe_same(cells, x) AS effortframe_cell(cells, alias(x), x);
CREATE OR REPLACE TEMP MACRO effortframe_filled(cells, x) AS effortframe_cell(cells, alias(x), effortframe_widened(x));
CREATE OR REPLACE TEMP MACRO effortframe_text(cells, x) AS effortframe_cell(cells, alias(x), x::VARCHAR);
CREATE OR REPLACE TEMP MACRO effortframe_rank(cells, x) AS effortframe_cell(cells, alias(x), TRY_CAST(x AS BIGINT));
CREATE OR REPLACE TEMP MACRO effortframe_hours(cells, x) AS
    effortframe_cell(cells, alias(x), TRY_CAST(x::VARCHAR AS DOUBLE));
