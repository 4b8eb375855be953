-- The keys that a request chooses with "schemas", "tables" and "skip".
CREATE FUNCTION snowflake_internal.requested_keys(request snowflake_internal.request)
RETURNS snowflake_internal.column_ref[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    named CONSTANT column_ref[] := named_columns(request, 'tables', request.tables);
    whole_tables CONSTANT regclass[] := ARRAY(SELECT rel FROM unnest(named) WHERE num IS NULL);
    wants_all CONSTANT boolean := request.schemas IS NULL AND request.tables IS NULL;
    keys column_ref[] := '{}';
    lost regclass;
BEGIN
    IF wants_all OR request.schemas <> '{}' OR whole_tables <> '{}' THEN
        keys := ARRAY(
            SELECT ROW(k.rel, k.num)::column_ref FROM database_keys() k
            WHERE wants_all OR k.schema = ANY (request.schemas) OR k.rel = ANY (whole_tables));
    END IF;
    keys := ARRAY(
        SELECT ROW(rel, num)::column_ref FROM (
            SELECT * FROM unnest(keys || named) WHERE num IS NOT NULL
            UNION
            SELECT rel, primary_key_column(rel) FROM unnest(whole_tables) rel
            WHERE rel NOT IN (SELECT k.rel FROM unnest(keys) k)
            EXCEPT
            SELECT rel, num FROM skipped_columns(request)) chosen);

    SELECT n.rel INTO lost FROM unnest(named) n
    WHERE CASE WHEN n.num IS NULL THEN n.rel NOT IN (SELECT k.rel FROM unnest(keys) k)
        ELSE (n.rel, n.num) NOT IN (SELECT * FROM unnest(keys)) END;
    IF FOUND THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('the key of %s is in both "tables" and "skip"', lost);
    END IF;
    RETURN keys;
END
$$;

-- The one column of a table's primary key. It is an error if there is none.
CREATE FUNCTION snowflake_internal.primary_key_column(tbl regclass) RETURNS smallint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    nums CONSTANT smallint[] :=
        (SELECT conkey FROM pg_constraint WHERE conrelid = tbl AND contype = 'p');
BEGIN
    IF cardinality(nums) IS DISTINCT FROM 1 THEN
        RAISE invalid_column_reference USING MESSAGE = format('table %s has no key to adopt', tbl),
            DETAIL = 'No sequence numbers it, and it has no primary key of one column.',
            HINT = 'Name the key as table.column.';
    END IF;
    RETURN nums[1];
END
$$;
