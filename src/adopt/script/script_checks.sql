-- The parts of a script that stand in for those blockers that a copy of the schema cannot show.
-- Each returns PL/pgSQL, or NULL if it has nothing to check.

CREATE FUNCTION snowflake_internal.isolation_check() RETURNS text
LANGUAGE sql IMMUTABLE AS $body$
    SELECT $$IF current_setting('transaction_isolation') <> 'read committed' THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'cannot adopt keys in a transaction that is not READ COMMITTED',
        DETAIL = 'Its snapshot would hide what others commit before the locks are granted.';
END IF;$$;
$body$;

-- The plan has tried the CHECKs and partitions with an ID of one layout. The bounds of one moment
-- tell layouts apart well enough for that.
CREATE FUNCTION snowflake_internal.edition_check(
    request snowflake_internal.request, cols snowflake_internal.id_column[])
RETURNS text
LANGUAGE sql STABLE AS $body$
    SELECT format($$-- Can IDs be issued, and are they those that the plan has reckoned with?
IF to_regprocedure('snowflake_nextval()') IS NULL THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'snowflake_nextval() is not on the search path',
        HINT = 'Run snowflake-plain.sql first, or add its schema to search_path.';
END IF;
IF (snowflake_min_id(%1$L), snowflake_max_id(%1$L))
    <> (%2$s, %3$s)
THEN
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'this script was made for another layout', DETAIL = %4$L,
        HINT = 'Make it again, and give --layout the layout of this database.';
END IF;
PERFORM snowflake_nextval();$$, moment, min_id(moment, layout), max_id(moment, layout),
        format('It was made for "%s".', layout))
    FROM coalesce(request.layout, database_layout()) layout, date_trunc('second', now()) moment
    WHERE EXISTS (SELECT FROM unnest(cols) c WHERE c.gets_default);
$body$;

-- As snapshot_blockers. A plain role cannot see when another's transaction began, so it waits.
CREATE FUNCTION snowflake_internal.snapshots_check() RETURNS text
LANGUAGE sql IMMUTABLE AS $body$
    SELECT $$-- A table that is rewritten under locks looks empty to an older snapshot.
DECLARE
    holders text[];
BEGIN
    FOR tick IN 0..50 LOOP
        PERFORM pg_stat_clear_snapshot();
        SELECT array_agg(l.virtualxid), min(pid) INTO holders, problem
        FROM pg_stat_activity a JOIN pg_locks l USING (pid)
        WHERE a.datname = current_database() AND a.usesysid IS NOT NULL
            AND a.backend_xmin IS NOT NULL AND pid <> pg_backend_pid()
            AND l.virtualxid = l.virtualtransaction AND (tick = 0 OR l.virtualxid = ANY (holders));
        EXIT WHEN holders IS NULL;
        PERFORM pg_sleep(0.1);
    END LOOP;
    IF holders IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('connection %s has held a snapshot for over 5 s', problem),
            DETAIL = 'A table that is rewritten under locks looks empty to an older snapshot.',
            HINT = 'Wait until its transaction ends.';
    END IF;
END;$$;
$body$;

-- As value_matches, for the columns that the plan's other rules have not settled.
CREATE FUNCTION snowflake_internal.suspects_check(
    request snowflake_internal.request, cols snowflake_internal.id_column[])
RETURNS text
LANGUAGE sql STABLE AS $body$
    WITH loose (refs) AS (
        SELECT ARRAY(
            SELECT ROW(rel, num)::column_ref FROM (
                SELECT * FROM small_columns()
                EXCEPT SELECT * FROM accounted_columns()
                EXCEPT SELECT c.rel, c.num FROM unnest(cols) c
                EXCEPT SELECT s.rel, s.num FROM skipped_columns(request) s) remaining)
    )
    SELECT $$-- Do the values of a column that stays narrow suggest that it holds keys?
DECLARE
    keys jsonb := '[]';
    known record;
    numbers bigint[];
    number bigint;
    hits bigint;
BEGIN
    FOR item IN SELECT * FROM $$ || values_sql(ARRAY(
        SELECT format('%L, %L', c.rel, quote_ident(c.name)) FROM unnest(cols) c
        WHERE c.is_root AND c.type = ANY ('{int2,int4,int8}'::regtype[]) AND EXISTS (
            SELECT FROM pg_index i
            WHERE (i.indrelid, i.indkey[0]) = (c.rel, c.num) AND i.indpred IS NULL)))
    || $$ v (tbl, col) LOOP
        EXECUTE format('SELECT max(%1$s) FROM %2$s WHERE %1$s <= 2147483647', item.col, item.tbl)
        INTO number;
        keys := keys || (to_jsonb(item) || jsonb_build_object('highest', number));
    END LOOP;
    FOR item IN SELECT v.* FROM $$ || values_sql(ARRAY(
        SELECT format('%L, %L', n.rel, quote_ident(a.attname))
        FROM loose, namesakes(cols, refs) n
        JOIN pg_attribute a ON (a.attrelid, a.attnum) = (n.rel, n.num)
        JOIN pg_type y ON y.oid = a.atttypid
        WHERE NOT n.is_clear
            AND coalesce(nullif(y.typbasetype, 0), y.oid) = ANY ('{int2,int4}'::regtype[])))
    || $$ v (tbl, col) LOOP
        BEGIN
            EXECUTE format('SELECT (array_agg(n ORDER BY hashint8(n)))[:100], max(n) FROM ('
                'SELECT DISTINCT %s::bigint FROM %s TABLESAMPLE SYSTEM ($1) REPEATABLE (0)) s (n) '
                'WHERE n > 0', item.col, item.tbl)
            INTO numbers, number USING (
                SELECT least(100, 100.0 * 32 * 8192 / (1 + sum(pg_relation_size(part))))
                FROM (SELECT item.tbl::regclass UNION SELECT relid FROM pg_partition_tree(item.tbl))
                    family (part));
        EXCEPTION WHEN insufficient_privilege THEN
            CONTINUE;
        END;
        FOR known IN
            SELECT * FROM jsonb_to_recordset(keys) k (tbl text, col text, highest bigint)
            WHERE cardinality(numbers) > 10 AND k.highest <= 2 * number
            ORDER BY abs(k.highest - number) LIMIT 5
        LOOP
            EXECUTE format('SELECT count(DISTINCT %1$s) FROM %2$s WHERE %1$s = ANY ($1)',
                known.col, known.tbl) INTO hits USING numbers;
            CONTINUE WHEN hits < 0.8 * cardinality(numbers);
            problem := concat_ws(E'\n', problem, format('%s.%s seems to hold %s.%s.',
                item.tbl, item.col, known.tbl, known.col));
            EXIT;
        END LOOP;
    END LOOP;
    IF problem IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'some columns are too small for the keys that they seem to hold',
            DETAIL = problem,
            HINT = 'Make the script again with --also or --skip for each, or with --widen-all.';
    END IF;
END;$$;
$body$;

-- As value_blockers.
CREATE FUNCTION snowflake_internal.values_check(cols snowflake_internal.id_column[]) RETURNS text
LANGUAGE sql STABLE AS $body$
    SELECT $$-- Would a value be lost or changed in bigint?
FOR item IN SELECT * FROM $$ || values_sql(ARRAY(
        SELECT format('%L, %L', c.label, misfit_query(c))
        FROM unnest(cols) c WHERE c.by_value AND NOT c.inherited)) || $$ v (label, query) LOOP
    EXECUTE item.query INTO problem;
    IF problem IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s holds %L, which is not exactly a bigint', item.label,
                left(problem, 60)),
            HINT = 'Correct or remove such values, in the rows and in the default.';
    END IF;
END LOOP;$$;
$body$;

-- As old_key_findings and negative_key_warnings. The tables are locked, so no key can come later.
CREATE FUNCTION snowflake_internal.keys_check(cols snowflake_internal.id_column[]) RETURNS text
LANGUAGE sql STABLE AS $body$
    SELECT $$-- Will new IDs be above every key?
DECLARE
    lowest bigint;
    highest bigint;
BEGIN
    FOR item IN SELECT * FROM $$ || values_sql(ARRAY(
        SELECT format('%L, %L', c.rel, quote_ident(c.name) || CASE WHEN c.by_value
            THEN '::bigint' ELSE '' END)
        FROM unnest(cols) c WHERE c.is_root AND c.gets_default)) || $$ v (tbl, col) LOOP
        EXECUTE format('SELECT min(%1$s), max(%1$s) FROM %2$s', item.col, item.tbl)
        INTO lowest, highest;
        -- The pause lets the clock pass an ID of the current millisecond.
        PERFORM pg_sleep(0.002) WHERE highest >= snowflake_nextval();
        IF highest >= snowflake_nextval() THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('table %s holds the key %s, which is above the new IDs',
                    item.tbl, highest),
                HINT = 'Use the layout of the existing IDs, or one with an earlier epoch.';
        ELSIF lowest < 0 THEN
            RAISE WARNING 'table % holds the negative key %, on which snowflake_timestamp fails',
                item.tbl, lowest;
        END IF;
    END LOOP;
END;$$;
$body$;
