-- What the new IDs would break in code and in other tables.
--
-- The planner cannot tell that an array holds thousands of columns, and would join by nested loops.
-- So the functions that join whole sets turn those off.
--
-- requires: adopt/routines.sql adopt/suspects.sql adopt/type_trials.sql adopt/warnings.sql

CREATE FUNCTION _snowflake_adopt_findings(
    cols _snowflake_adopt_column[], deps _snowflake_adopt_dependent[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql
BEGIN ATOMIC
    WITH traced (hazards) AS MATERIALIZED (
        SELECT ARRAY(SELECT h FROM _snowflake_adopt_trace(cols) h)
    ), tried AS MATERIALIZED (
        SELECT * FROM _snowflake_adopt_check_types(cols, deps) WHERE deps <> '{}'
    )
    TABLE tried
    -- The trace and the trials both see a view that passes a key to a function of int.
    UNION ALL SELECT f.* FROM traced, _snowflake_adopt_check_code(cols, hazards) f
        WHERE f.kind = 'warning' OR f.object NOT IN (SELECT t.object FROM tried t)
    UNION ALL SELECT f.* FROM traced, _snowflake_adopt_check_unread(cols, hazards) f
    UNION ALL SELECT f.* FROM traced, _snowflake_adopt_check_numbering(
        ARRAY(SELECT c FROM unnest(cols) c WHERE c.gets_default), hazards) f
    UNION ALL SELECT f.* FROM traced, _snowflake_adopt_check_suspects(cols, hazards) f
    UNION ALL SELECT * FROM _snowflake_adopt_check_search_path(cols, deps)
    UNION ALL SELECT * FROM _snowflake_adopt_check_neighbours(cols);
END;
COMMENT ON FUNCTION _snowflake_adopt_findings IS
    'internal: what the new IDs would break in code and in other tables';
