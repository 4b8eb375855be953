"""COPY batches its rows under a default that issues IDs, and every call still gets a new ID."""

import pytest
from harness import raises_sqlstate

pytestmark = pytest.mark.every_version

DEFAULTS = [
    "snowflake_nextval()",
    "snowflake_nextval('default')",
    "snowflake_id()",
    "snowflake_id('default')",
]
ROWS = 500


def copy(connection, table, rows=ROWS):
    with connection.cursor().copy(f"COPY {table} (n) FROM STDIN") as stream:
        stream.write("".join(f"{n}\n" for n in range(rows)))


def rising_ids(connection, table, column="id"):
    """The number of rows, which must all have had a higher ID than the row before."""
    ids = [id for (id,) in connection.execute(f"SELECT {column} FROM {table} ORDER BY n")]
    assert ids == sorted(set(ids))
    return len(ids)


def rows_seen_by_a_check(connection, table):
    """A batch's rows are all checked before the first of them is inserted."""
    connection.execute(
        f"""CREATE FUNCTION count_{table}() RETURNS bool LANGUAGE plpgsql AS $$ BEGIN
                PERFORM set_config('test.seen', count(*)::text, false) FROM {table};
                RETURN true;
            END $$;
            ALTER TABLE {table} ADD CHECK (count_{table}())"""
    )
    copy(connection, table, rows=10)
    return int(connection.execute("SHOW test.seen").fetchone()[0])


def test_copy_batches_its_rows(db):
    with db.connect() as connection:
        connection.execute("CREATE TABLE control (id float8 DEFAULT random(), n int)")
        assert rows_seen_by_a_check(connection, "control") == 9

        for number, default in enumerate(DEFAULTS):
            plain, parted = f"plain{number}", f"parted{number}"
            columns = f"(id bigint PRIMARY KEY DEFAULT {default}, n int)"
            connection.execute(
                f"""CREATE TABLE {plain} {columns};
                    CREATE TABLE {parted} {columns} PARTITION BY RANGE (id);
                    CREATE TABLE {parted}_all PARTITION OF {parted} DEFAULT"""
            )
            for table in (plain, parted):
                assert rows_seen_by_a_check(connection, table) == 0, (default, table)
                assert rising_ids(connection, table) == 10
            last = f"SELECT max(id) = snowflake_currval() FROM {parted}"
            assert connection.execute(last).fetchone() == (True,)

    # In this connection it is COPY that loads the library.
    with db.connect() as connection:
        copy(connection, "plain0", rows=5)
        assert connection.execute("SHOW test.seen").fetchone() == ("10",)


def test_every_other_use_gets_a_new_id_each_time(db):
    with db.connect() as connection:
        for default in DEFAULTS:
            with connection.transaction(force_rollback=True):
                connection.execute(
                    f"""CREATE DOMAIN key AS bigint DEFAULT {default};
                        CREATE DOMAIN past AS bigint CHECK (VALUE < {default});
                        CREATE TABLE t AS
                            SELECT n, 0 AS retyped FROM generate_series(1, {ROWS}) n;
                        ALTER TABLE t ADD id bigint DEFAULT {default};
                        ALTER TABLE t ADD of_domain key;
                        ALTER TABLE t ALTER retyped TYPE bigint USING {default};

                        CREATE TABLE copied (id key, checked past DEFAULT {default},
                                             by_trigger bigint, n int);
                        CREATE TABLE logged (id bigint DEFAULT {default}, n int);
                        CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                            NEW.by_trigger := {default};
                            IF TG_WHEN = 'AFTER' THEN INSERT INTO logged (n) VALUES (NEW.n); END IF;
                            RETURN NEW;
                        END $$;
                        CREATE TRIGGER late AFTER INSERT ON copied FOR EACH ROW
                            WHEN ({default} > NEW.id) EXECUTE FUNCTION stamp()"""
                )
                for column in ("id", "of_domain", "retyped"):
                    assert rising_ids(connection, "t", column) == ROWS, (default, column)

                copy(connection, "copied")
                assert rising_ids(connection, "copied") == ROWS
                assert rising_ids(connection, "copied", "checked") == ROWS
                assert rising_ids(connection, "logged") == ROWS

                connection.execute(
                    """TRUNCATE copied;
                       CREATE TRIGGER early BEFORE INSERT ON copied FOR EACH ROW
                           EXECUTE FUNCTION stamp()"""
                )
                copy(connection, "copied")
                assert rising_ids(connection, "copied", "by_trigger") == ROWS


def test_a_null_layout_gives_null_and_sql_cannot_call_the_stable_function(db):
    with db.connect() as connection:
        connection.execute(
            "CREATE TABLE t (n int, id bigint DEFAULT"
            " snowflake_nextval(current_setting('test.unset', true)))"
        )
        copy(connection, "t")
        assert connection.execute("SELECT count(*), count(id) FROM t").fetchone() == (ROWS, 0)
        with raises_sqlstate("42883"):
            connection.execute("SELECT snowflake_internal.issue(1)")


def test_batching_neither_gets_round_a_privilege_nor_needs_one(db):
    loader = f"{db.name}_loader"
    with db.connect() as connection, connection.transaction(force_rollback=True):
        connection.execute(
            f"""CREATE ROLE {loader};
                CREATE TABLE t (id bigint DEFAULT snowflake_nextval(), n int);
                GRANT ALL ON t TO {loader};
                CREATE DOMAIN past AS bigint CHECK (VALUE < snowflake_nextval());
                SELECT 1::past"""
        )

        def without(function):
            connection.execute(f"REVOKE ALL ON FUNCTION {function} FROM PUBLIC; SET ROLE {loader}")

        for function in ("snowflake_internal.issue(internal)", "nextval(regclass)"):
            with connection.transaction(force_rollback=True):
                without(function)
                copy(connection, "t")
                assert rising_ids(connection, "t") == ROWS

        without("snowflake_nextval()")
        with raises_sqlstate("42501"), connection.transaction():
            copy(connection, "t")
        # This constraint was planned before, and for another role.
        with raises_sqlstate("42501"), connection.transaction():
            connection.execute("SELECT 1::past")
