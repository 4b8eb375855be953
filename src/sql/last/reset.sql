-- See the end of schema.sql.
SELECT pg_catalog.set_config('allow_system_table_mods', NULL, true)
WHERE pg_catalog.current_schema() OPERATOR(pg_catalog.=) 'pg_catalog';
