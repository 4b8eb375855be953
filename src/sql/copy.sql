-- requires: nextval.sql
-- Lets COPY batch its rows when a default issues an ID. src/pg/planner/copy.cpp explains how.

CREATE FUNCTION snowflake_internal.issue(internal) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_issue' LANGUAGE c STABLE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_internal.issue(internal, snowflake_layout) RETURNS bigint
    AS 'MODULE_PATHNAME', 'snowflake_issue' LANGUAGE c STABLE STRICT PARALLEL UNSAFE;
CREATE FUNCTION snowflake_internal.issue_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'snowflake_issue_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

COMMENT ON FUNCTION snowflake_internal.issue(internal) IS 'for the planner: the next ID';
COMMENT ON FUNCTION snowflake_internal.issue(internal, snowflake_layout) IS
    'for the planner: the next ID, in the given layout';
COMMENT ON FUNCTION snowflake_internal.issue_support(internal) IS
    'planner support for the functions that issue one ID';

ALTER FUNCTION snowflake_nextval() SUPPORT snowflake_internal.issue_support;
ALTER FUNCTION snowflake_nextval(snowflake_layout) SUPPORT snowflake_internal.issue_support;
ALTER FUNCTION snowflake_id() SUPPORT snowflake_internal.issue_support;
ALTER FUNCTION snowflake_id(snowflake_layout) SUPPORT snowflake_internal.issue_support;
