-- requires: status.sql workers.sql
-- GRANT and REVOKE ON ALL TABLES or ALL FUNCTIONS IN SCHEMA fail on an object for which the user has
-- no privilege at all. So everyone has one that gives nothing away: REFERENCES means nothing for a
-- view, and these functions do not count PUBLIC's EXECUTE.
GRANT REFERENCES ON snowflake_status, snowflake_workers TO PUBLIC;
GRANT EXECUTE ON FUNCTION snowflake_read_status(), snowflake_read_workers() TO PUBLIC;
