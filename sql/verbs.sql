-- One table macro for each verb, with the verb's own arguments. Tables go by name, and NULL means the verb's default.
-- Any other option, of the verb or of its method or model, goes in `options`.

CREATE OR REPLACE TEMP MACRO effortframe_verb(verb, arguments, options) AS TABLE
FROM query($plan(to_json([to_json(verb), to_json(arguments), to_json(options)])));

CREATE OR REPLACE TEMP MACRO prepare(
    source, id := NULL, effort := NULL, size := NULL, start := NULL, finish := NULL, categorical := NULL,
    ordinal := NULL, invalid := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('prepare', {
    source: source, id: id, effort: effort, size: size, start: start, finish: finish, categorical: categorical,
    ordinal: ordinal, invalid: invalid
}, options);

CREATE OR REPLACE TEMP MACRO quality(source, rules := NULL, options := NULL) AS TABLE
FROM effortframe_verb('quality', {source: source, rules: rules}, options);

CREATE OR REPLACE TEMP MACRO missingness(source, features := NULL, options := NULL) AS TABLE
FROM effortframe_verb('missingness', {source: source, features: features}, options);

CREATE OR REPLACE TEMP MACRO missingness_patterns(source, features := NULL, options := NULL) AS TABLE
FROM effortframe_verb('missingness_patterns', {source: source, features: features}, options);

CREATE OR REPLACE TEMP MACRO missingness_summary(source, features := NULL, mechanism := NULL, options := NULL) AS TABLE
FROM effortframe_verb('missingness_summary', {source: source, features: features, mechanism: mechanism}, options);

CREATE OR REPLACE TEMP MACRO impute(
    source, features := NULL, method := NULL, donors := NULL, seed := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('impute', {
    source: source, features: features, method: method, donors: donors, seed: seed
}, options);

CREATE OR REPLACE TEMP MACRO imputed_cells(
    source, features := NULL, method := NULL, donors := NULL, seed := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('imputed_cells', {
    source: source, features: features, method: method, donors: donors, seed: seed
}, options);

CREATE OR REPLACE TEMP MACRO ampute(
    source, features := NULL, share := NULL, mechanism := NULL, pattern := NULL, driver := NULL, seed := NULL,
    options := NULL
) AS TABLE
FROM effortframe_verb('ampute', {
    source: source, features: features, share: share, mechanism: mechanism, pattern: pattern, driver: driver, seed: seed
}, options);

CREATE OR REPLACE TEMP MACRO compare_imputers(
    source, features := NULL, methods := NULL, share := NULL, repeats := NULL, seed := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('compare_imputers', {
    source: source, features: features, methods: methods, share: share, repeats: repeats, seed: seed
}, options);

CREATE OR REPLACE TEMP MACRO flag_outliers(
    source, features := NULL, method := NULL, log := NULL, seed := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('flag_outliers', {
    source: source, features: features, method: method, log: log, seed: seed
}, options);

CREATE OR REPLACE TEMP MACRO drop_outliers(
    source, features := NULL, method := NULL, log := NULL, seed := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('drop_outliers', {
    source: source, features: features, method: method, log: log, seed: seed
}, options);

CREATE OR REPLACE TEMP MACRO mantel_test(
    source, features := NULL, permutations := NULL, log := NULL, seed := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('mantel_test', {
    source: source, features: features, permutations: permutations, log: log, seed: seed
}, options);

CREATE OR REPLACE TEMP MACRO estimate(
    source, new, features := NULL, model := NULL, level := NULL, budget := NULL, quantiles := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('estimate', {
    source: source, new: new, features: features, model: model, level: level, budget: budget, quantiles: quantiles
}, options);

CREATE OR REPLACE TEMP MACRO analogy(
    source, new, features := NULL, level := NULL, budget := NULL, quantiles := NULL, k := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('analogy', {
    source: source, new: new, features: features, level: level, budget: budget, quantiles: quantiles, k: k
}, options);

CREATE OR REPLACE TEMP MACRO analogues(
    source, new, features := NULL, model := NULL, top := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('analogues', {source: source, new: new, features: features, model: model, top: top}, options);

CREATE OR REPLACE TEMP MACRO explain(source, new, features := NULL, model := NULL, options := NULL) AS TABLE
FROM effortframe_verb('explain', {source: source, new: new, features: features, model: model}, options);

CREATE OR REPLACE TEMP MACRO portfolio(
    source, new, features := NULL, model := NULL, level := NULL, budget := NULL, quantiles := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('portfolio', {
    source: source, new: new, features: features, model: model, level: level, budget: budget, quantiles: quantiles
}, options);

CREATE OR REPLACE TEMP MACRO productivity(
    source, "by" := NULL, min_count := NULL, bids := NULL, bid := NULL, options := NULL
) AS TABLE
FROM effortframe_verb('productivity', {
    source: source, "by": "by", min_count: min_count, bids: bids, bid: bid
}, options);

CREATE OR REPLACE TEMP MACRO fit(source, features := NULL, model := NULL, options := NULL) AS TABLE
FROM effortframe_verb('fit', {source: source, features: features, model: model}, options);

CREATE OR REPLACE TEMP MACRO backtest(
    source, features := NULL, models := NULL, cv := NULL, folds := NULL, repeats := NULL, level := NULL, seed := NULL,
    options := NULL
) AS TABLE
FROM effortframe_verb('backtest', {
    source: source, features: features, models: models, cv: cv, folds: folds, repeats: repeats, level: level, seed: seed
}, options);

CREATE OR REPLACE TEMP MACRO score(source, "by" := NULL, options := NULL) AS TABLE
FROM effortframe_verb('score', {source: source, "by": "by"}, options);

CREATE OR REPLACE TEMP MACRO compare(source, baseline := NULL, metric := NULL, alpha := NULL, options := NULL) AS TABLE
FROM effortframe_verb('compare', {source: source, baseline: baseline, metric: metric, alpha: alpha}, options);

-- Over lists, for GROUP BY. Lists that pair up must be in one order, as list(a), list(b) of one group are.

CREATE OR REPLACE TEMP MACRO robust_z(numbers) AS $robust_z(numbers::DOUBLE[]);
CREATE OR REPLACE TEMP MACRO filtered_mean(numbers, trim := 1.65) AS $filtered_mean(numbers::DOUBLE[], [trim::DOUBLE]);
CREATE OR REPLACE TEMP MACRO wilcoxon(differences) AS $wilcoxon(differences::DOUBLE[]),
    (one, other) AS $wilcoxon(one::DOUBLE[], other::DOUBLE[]);
CREATE OR REPLACE TEMP MACRO sa(actuals, estimates) AS $sa(actuals::DOUBLE[], estimates::DOUBLE[]);

-- What the queries in call.sql are made of.

CREATE OR REPLACE TEMP MACRO effortframe_among(name, names) AS
    list_contains(list_transform(names::VARCHAR[], lambda other: lower(trim(other))), lower(trim(name)));
CREATE OR REPLACE TEMP MACRO effortframe_untyped(x) AS NULL;
CREATE OR REPLACE TEMP MACRO effortframe_widened(x DOUBLE) AS x::DOUBLE, (x) AS x;
CREATE OR REPLACE TEMP MACRO effortframe_cell(cells, name, old) AS
    CASE WHEN map_contains(cells, name) THEN cast_to_type(cells[name], old) ELSE old END;
CREATE OR REPLACE TEMP MACRO effortframe_same(cells, x) AS effortframe_cell(cells, alias(x), x);
CREATE OR REPLACE TEMP MACRO effortframe_filled(cells, x) AS effortframe_cell(cells, alias(x), effortframe_widened(x));
CREATE OR REPLACE TEMP MACRO effortframe_text(cells, x) AS effortframe_cell(cells, alias(x), x::VARCHAR);
CREATE OR REPLACE TEMP MACRO effortframe_rank(cells, x) AS effortframe_cell(cells, alias(x), TRY_CAST(x AS BIGINT));
