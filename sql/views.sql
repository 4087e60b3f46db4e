-- Written again after every write, because they depend on the columns of `projects`.
-- What is stored in a file must also run in DuckDB 1.4, where for one thing a stored if() does not.

CREATE OR REPLACE VIEW quality_projects AS FROM quality_projects($rule_set);
CREATE OR REPLACE VIEW quality_audit AS FROM quality_audit($rule_set);
CREATE OR REPLACE VIEW quality_funnel AS FROM quality_funnel($rule_set);

CREATE OR REPLACE VIEW missing_values AS
SELECT column_name, missing, missing / nullif((SELECT count(*) FROM projects), 0) AS share
FROM (SELECT count(*) - count(nullif(trim(COLUMNS(*)::VARCHAR), '')) FROM projects)
UNPIVOT (missing FOR column_name IN (COLUMNS(*)));
