-- The query behind every verb macro. DuckDB's Python functions are scalar, so each table goes to Python as one list,
-- and the answer comes back as one list per column. The user's own columns never make the trip: they are joined back
-- by row number from the carrier, the table that the verb adds columns to.
WITH __effortframe_carrier AS MATERIALIZED (
    SELECT row_number() OVER () AS __effortframe_row, * FROM $carrier
), __effortframe_result AS MATERIALIZED (
    SELECT $run($request, $tables) AS result
), __effortframe_answer AS (
    FROM (SELECT $unpacked FROM __effortframe_result)$optional
)
SELECT COLUMNS(lambda c: NOT starts_with(c, '__effortframe_')) FROM (
    SELECT * $renames FROM (
        -- Empty tables, which put the columns in order.
        $layout
        SELECT __effortframe_place, $selected FROM $rows
    )
)
$order
