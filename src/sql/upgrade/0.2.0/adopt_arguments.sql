-- snowflake_adopt and snowflake_adopt_all gain last arguments. Dropping them would lose users'
-- grants and views, and no statement adds an argument, so this adds them in the catalog. A stored
-- call holds only the arguments that it gave, and stays valid. The script goes on to replace both
-- functions, which sets their defaults.
UPDATE pg_catalog.pg_proc p
SET proargtypes = pg_catalog.concat_ws(
        ' ', p.proargtypes, pg_catalog.array_to_string(new.types::pg_catalog.oid[], ' ')
    )::pg_catalog.oidvector,
    proargnames = pg_catalog.array_cat(p.proargnames, new.names),
    pronargs = p.pronargs OPERATOR(pg_catalog.+) pg_catalog.cardinality(new.names),
    pronargdefaults = 0, proargdefaults = NULL
FROM (VALUES
        ('snowflake_adopt', '{skip,accept}'::pg_catalog.text[],
            '{pg_catalog.text[],pg_catalog.text[]}'::pg_catalog.regtype[]),
        ('snowflake_adopt_all', '{accept,widen_only,widen_all}',
            '{pg_catalog.text[],boolean,boolean}')
    ) new (function, names, types), pg_catalog.pg_depend d, pg_catalog.pg_extension e
WHERE p.proname OPERATOR(pg_catalog.=) new.function
    AND e.extname OPERATOR(pg_catalog.=) 'snowflake'
    AND (d.classid, d.objid, d.refclassid, d.refobjid, d.deptype)
        OPERATOR(pg_catalog.=) (p.tableoid, p.oid, e.tableoid, e.oid, 'e');
