-- Updates the stored projects that `incoming` has other values for, and logs every value that it replaces.

CREATE TEMP TABLE differing AS
SELECT incoming.*, list_filter([$cells], lambda __cell: __cell.differs) AS __cells
FROM incoming JOIN projects AS stored USING (project_id)
WHERE $differs;

INSERT INTO changes
SELECT $load_id, project_id, cell.column_name, cell.old_value, cell.new_value
FROM (SELECT project_id, unnest(__cells) AS cell FROM differing)
ORDER BY project_id, cell.column_name;

UPDATE projects SET $assignments FROM differing WHERE projects.project_id = differing.project_id;

-- An INSERT of the user's own may have stored an id twice.
SELECT count(DISTINCT project_id) FROM differing;
