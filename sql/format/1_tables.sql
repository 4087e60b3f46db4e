-- Format version 1. Released files depend on this text: change the format with a new file, 2_*.sql.
-- Times are UTC. The logs hold project ids as text, whatever their type in `projects`.

CREATE TABLE effortframe_format (version INTEGER NOT NULL);

-- The first load sets the types, and any load may add columns. `load` keeps ids unique: an index would triple its time.
CREATE TABLE projects (project_id BIGINT, effort DOUBLE, size DOUBLE);

CREATE TABLE loads (
    load_id     BIGINT NOT NULL,
    loaded_at   TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now())),
    source      VARCHAR NOT NULL,
    source_hash VARCHAR NOT NULL,
    version     VARCHAR NOT NULL,
    inserted    BIGINT NOT NULL,
    updated     BIGINT NOT NULL,
    unchanged   BIGINT NOT NULL,
    rejected    BIGINT NOT NULL,
    new_columns VARCHAR[] NOT NULL
);

CREATE TABLE rejected_rows (
    load_id    BIGINT NOT NULL,
    row_number BIGINT NOT NULL,
    project_id VARCHAR,
    reason     VARCHAR NOT NULL,
    content    VARCHAR NOT NULL
);

CREATE TABLE changes (
    load_id     BIGINT NOT NULL,
    project_id  VARCHAR NOT NULL,
    column_name VARCHAR NOT NULL,
    old_value   VARCHAR,
    new_value   VARCHAR
);

CREATE TABLE estimate_ledger (
    recorded_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now())),
    project_id  VARCHAR NOT NULL,
    estimate    DOUBLE NOT NULL CHECK (estimate > 0 AND isfinite(estimate)),
    low         DOUBLE,
    high        DOUBLE,
    level       DOUBLE,
    notes       VARCHAR,
    model       VARCHAR,
    features    VARCHAR[],
    version     VARCHAR,
    data_hash   VARCHAR,
    hindsight   BOOLEAN NOT NULL DEFAULT false
);
