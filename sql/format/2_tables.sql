-- Format version 2 adds ledgers of totals and of dates. Released files depend on this text.
-- The rows of one call of `record` share a `record_id`, and a `name` ties the revisions of one plan together.

CREATE TABLE total_ledger (
    record_id   BIGINT NOT NULL,
    recorded_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now())),
    name        VARCHAR,
    group_name  VARCHAR,
    projects    BIGINT,
    members     VARCHAR[],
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

CREATE TABLE forecast_ledger (
    record_id   BIGINT NOT NULL,
    recorded_at TIMESTAMP NOT NULL DEFAULT make_timestamp(epoch_us(now())),
    name        VARCHAR,
    place       BIGINT NOT NULL,
    project_id  VARCHAR NOT NULL,
    done        DATE,
    done_low    DATE,
    done_high   DATE,
    level       DOUBLE,
    notes       VARCHAR,
    model       VARCHAR,
    features    VARCHAR[],
    version     VARCHAR,
    data_hash   VARCHAR,
    hindsight   BOOLEAN NOT NULL DEFAULT false
);
