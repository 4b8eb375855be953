-- Adoption's internal functions and types are dropped, so the current ones may differ in any way.
-- Users' objects may depend on snowflake_adopt itself. It lets go of them by losing its body, which
-- adopt/run.sql then gives back.

CREATE OR REPLACE FUNCTION snowflake_adopt(
    tbl regclass, col name, also text[] DEFAULT '{}', dry_run boolean DEFAULT false)
RETURNS SETOF snowflake_adopt_step
LANGUAGE sql
BEGIN ATOMIC
    SELECT NULL::snowflake_adopt_step;
END;

DROP FUNCTION
    _snowflake_adopt_check_columns, _snowflake_adopt_check_constraints,
    _snowflake_adopt_check_dependents, _snowflake_adopt_check_generator,
    _snowflake_adopt_check_indexes, _snowflake_adopt_check_namesakes,
    _snowflake_adopt_check_neighbours, _snowflake_adopt_check_overflow,
    _snowflake_adopt_check_partitions, _snowflake_adopt_check_rights, _snowflake_adopt_check_roles,
    _snowflake_adopt_check_routines, _snowflake_adopt_check_search_path,
    _snowflake_adopt_check_session, _snowflake_adopt_check_types, _snowflake_adopt_columns,
    _snowflake_adopt_definition, _snowflake_adopt_dependencies, _snowflake_adopt_dependents,
    _snowflake_adopt_execute, _snowflake_adopt_find_column, _snowflake_adopt_grants,
    _snowflake_adopt_parse_column, _snowflake_adopt_pattern, _snowflake_adopt_plan,
    _snowflake_adopt_privileges, _snowflake_adopt_properties, _snowflake_adopt_refuse,
    _snowflake_adopt_relations, _snowflake_adopt_routines, _snowflake_adopt_run,
    _snowflake_adopt_schema, _snowflake_adopt_sequences, _snowflake_adopt_stand_in,
    _snowflake_adopt_steps, _snowflake_adopt_storage, _snowflake_adopt_try,
    _snowflake_adopt_view_trial;

DROP TYPE _snowflake_adopt_column, _snowflake_adopt_dependent, _snowflake_adopt_finding;
