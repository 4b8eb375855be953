-- What the new IDs would break in code and in other tables.
--
-- The planner cannot tell that an array holds thousands of columns, and would join by nested loops.
-- So the functions that join whole sets turn those off.
--
-- requires: adopt/routines.sql adopt/suspects.sql adopt/type_trials.sql adopt/warnings.sql

-- What the new IDs would break in code and in other tables.
CREATE FUNCTION snowflake_internal.adopt_findings(
    cols snowflake_internal.adopt_column[], deps snowflake_internal.adopt_dependent[])
RETURNS SETOF snowflake_internal.adopt_finding
LANGUAGE sql AS $$
    WITH traced (hazards) AS MATERIALIZED (
        SELECT ARRAY(SELECT h FROM adopt_trace(cols) h)
    ), tried AS MATERIALIZED (
        SELECT * FROM adopt_check_types(cols, deps) WHERE deps <> '{}'
    )
    TABLE tried
    -- The trace and the trials both see a view that passes a key to a function of int.
    UNION ALL SELECT f.* FROM traced, adopt_check_code(cols, hazards) f
        WHERE f.kind = 'warning' OR f.object NOT IN (SELECT t.object FROM tried t)
    UNION ALL SELECT f.* FROM traced, adopt_check_unread(cols, hazards) f
    UNION ALL SELECT f.* FROM traced, adopt_check_numbering(
        ARRAY(SELECT c FROM unnest(cols) c WHERE c.gets_default), hazards) f
    UNION ALL SELECT f.* FROM traced, adopt_check_suspects(cols, hazards) f
    UNION ALL SELECT * FROM adopt_check_search_path(cols, deps)
    UNION ALL SELECT * FROM adopt_check_neighbours(cols);
$$;
