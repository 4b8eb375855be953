-- What the new IDs would break in code and in other tables.
--
-- requires: adopt/routines.sql adopt/suspects.sql adopt/type_trials.sql adopt/warnings.sql

CREATE FUNCTION _snowflake_adopt_findings(
    cols _snowflake_adopt_column[], deps _snowflake_adopt_dependent[])
RETURNS SETOF _snowflake_adopt_finding
LANGUAGE sql
BEGIN ATOMIC
    SELECT * FROM _snowflake_adopt_check_types(cols, deps) WHERE deps <> '{}'
    UNION ALL SELECT * FROM _snowflake_adopt_check_search_path(cols, deps)
    UNION ALL SELECT * FROM _snowflake_adopt_check_routines(cols)
    UNION ALL SELECT * FROM _snowflake_adopt_check_neighbours(cols)
    UNION ALL SELECT * FROM _snowflake_adopt_check_suspects(cols);
END;
COMMENT ON FUNCTION _snowflake_adopt_findings IS
    'internal: what the new IDs would break in code and in other tables';
