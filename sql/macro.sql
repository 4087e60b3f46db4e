-- The table macro of one verb. Tables go by name, and NULL means the verb's default. An option of the verb's method or
-- model goes in `options`.
CREATE OR REPLACE TEMP MACRO $name($parameters) AS TABLE FROM effortframe_verb($verb, {$arguments}, options);
