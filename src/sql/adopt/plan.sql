-- The planner, which gathers the findings and the steps.
--
-- requires: adopt/blockers.sql adopt/caller.sql adopt/columns.sql adopt/namesakes.sql
-- requires: adopt/routines.sql adopt/steps.sql adopt/type_trials.sql
-- requires: adopt/value_trials.sql adopt/warnings.sql

CREATE FUNCTION _snowflake_adopt_plan(tbl regclass, col name, also text[], schemas name[])
RETURNS SETOF snowflake_adopt_step
LANGUAGE sql
-- Definitions must print with every name qualified, and with constants that read back the same.
SET search_path = pg_catalog, pg_temp
SET quote_all_identifiers = off
SET standard_conforming_strings = on
SET datestyle = iso
SET intervalstyle = postgres
SET extra_float_digits = 1
-- The planner takes each function for a thousand rows, and would compile for seconds.
SET jit = off
BEGIN ATOMIC
    WITH found (cols) AS MATERIALIZED (
        SELECT ARRAY(SELECT c FROM _snowflake_adopt_columns(tbl, col, also, schemas) c)
    ), given (cols, deps, new_id) AS MATERIALIZED (
        SELECT cols, ARRAY(SELECT d FROM _snowflake_adopt_dependents(cols) d),
            (_snowflake_adopt_try(format('SELECT %s.snowflake_min_id(clock_timestamp())',
                                         _snowflake_adopt_schema()))).answer::bigint
        FROM found
    ), changing AS MATERIALIZED (
        SELECT * FROM given WHERE EXISTS (SELECT FROM _snowflake_adopt_relations(cols, deps))
    ), finding AS (
        SELECT f.* FROM given, _snowflake_adopt_check_columns(tbl, cols) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_dependents(cols, deps) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_indexes(cols, deps) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_roles(cols, deps) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_rights(cols, deps) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_session(cols, deps) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_types(cols, deps) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_search_path(cols, deps) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_generator(tbl, cols, new_id) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_constraints(tbl, cols, new_id) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_overflow(cols, new_id) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_partitions(cols, new_id) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_routines(cols) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_neighbours(cols) f
        UNION ALL SELECT f.* FROM changing, _snowflake_adopt_check_namesakes(tbl, cols) f
    )
    SELECT NULL::integer AS step, f.kind, NULL AS action, f.object, f.detail, f.hint,
        NULL AS sql, NULL::bigint AS rewrite_bytes
    FROM finding f
    UNION ALL
    SELECT s.ordinality::integer, 'step', s.action, s.object, s.detail, NULL, s.sql, s.rewrite_bytes
    FROM changing, _snowflake_adopt_steps(tbl, cols, deps) WITH ORDINALITY s
    ORDER BY step NULLS FIRST, kind, object, detail;
END;
COMMENT ON FUNCTION _snowflake_adopt_plan IS 'internal: blockers, then warnings, then steps';
