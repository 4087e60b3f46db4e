-- The query behind a macro that only checks and renames. The verb sees the columns that it checks, and raises or not;
-- the rows themselves never leave DuckDB.
SELECT * $renames FROM $table WHERE (SELECT $run($request, $tables)) IS NOT NULL
