-- An online adoption must be finished or undone by the version that began it. It leaves comments on
-- its twin columns and on the foreign keys that it has yet to check, and marks its objects' names.
DO $$
BEGIN
    IF EXISTS (
        SELECT FROM (
            SELECT description FROM pg_catalog.pg_description
            UNION ALL SELECT tgname FROM pg_catalog.pg_trigger
            UNION ALL SELECT proname FROM pg_catalog.pg_proc
        ) marks (mark)
        WHERE pg_catalog.starts_with(mark, '~snowflake_'))
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'cannot update extension "snowflake" while an online adoption is half done',
            HINT = 'With version 0.2.0 installed, finish it with "pg_snowflake adopt --online", or '
                'undo it with "pg_snowflake adopt --abort".';
    END IF;
END
$$;
