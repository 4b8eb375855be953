-- Every documented object of the extension has a comment, which \dx+, \df+ and \d+ show.
BEGIN;
SELECT plan(2);

CREATE TEMP VIEW members AS
SELECT classid, objid, pg_describe_object(classid, objid, 0) AS object
FROM pg_depend
WHERE deptype = 'e'
  AND refclassid = 'pg_extension'::regclass
  AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowflake')
  AND (pg_identify_object(classid, objid, 0)).schema IS DISTINCT FROM 'snowflake_internal'
  -- Array types and row types are made by the server, as parts of another object.
  AND (classid, objid) NOT IN (SELECT classid, objid FROM pg_depend WHERE deptype = 'i');

SELECT isnt_empty('TABLE members', 'the extension has objects');

SELECT is_empty($$
    SELECT object FROM members
    WHERE (classid, objid, 0) NOT IN (SELECT classoid, objoid, objsubid FROM pg_description)
$$, 'each has a comment');

SELECT * FROM finish();
ROLLBACK;
