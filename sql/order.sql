-- Keeps the backlog's order for the view `backlog_order`. `listed` has the ids of a load, with their positions.

INSERT OR REPLACE INTO settings
WITH known AS (SELECT unnest(string_split(value, chr(31))) FROM settings WHERE name = 'backlog order'),
items AS (
    SELECT project_id::VARCHAR AS item, place, position, count(position) OVER () = count(*) OVER () AS is_whole
    FROM backlog_order LEFT JOIN listed ON project_id::VARCHAR = id::VARCHAR
)
SELECT 'backlog order', coalesce(string_agg(
    item, chr(31) ORDER BY CASE WHEN is_whole OR item NOT IN (FROM known) THEN position END NULLS FIRST, place
), '')
FROM items;
