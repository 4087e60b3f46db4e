-- Takes the columns that a load has changed out of each project's `imputed`, and logs that too.

CREATE TEMP TABLE unmarked AS
SELECT project_id, imputed AS old, list_filter(imputed, lambda name: NOT list_contains(changed, name)) AS new
FROM (SELECT project_id, imputed FROM projects)
JOIN (SELECT project_id AS id, list(column_name) AS changed FROM changes WHERE load_id = $load_id GROUP BY ALL)
    ON project_id::VARCHAR = id
WHERE list_has_any(imputed, changed);

INSERT INTO changes SELECT $load_id, project_id, 'imputed', old::VARCHAR, new::VARCHAR FROM unmarked;

UPDATE projects SET imputed = unmarked.new FROM unmarked WHERE projects.project_id = unmarked.project_id;
