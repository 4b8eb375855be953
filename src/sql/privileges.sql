-- requires: status.sql workers.sql
-- GRANT and REVOKE ON ALL TABLES IN SCHEMA fail on a view for which the user has no privilege at
-- all. So everyone has REFERENCES, which means nothing for a view.
GRANT REFERENCES ON snowflake_status, snowflake_workers TO PUBLIC;
