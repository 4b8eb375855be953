"""Numbers in settings and layouts, as people type them."""

import pytest
from harness import raises_sqlstate

WORKER = "SELECT worker_id FROM snowflake_decode(snowflake_nextval())"
DURATIONS = "SELECT name FROM pg_settings WHERE name LIKE 'snowflake.%' AND unit = 'ms'"


@pytest.mark.every_version
def test_a_worker_id_keeps_its_meaning_or_is_refused(db):
    with db.connect() as connection:
        connection.execute("LOAD 'snowflake'")

        def choose(text):
            connection.execute("SELECT set_config('snowflake.worker_id', %s, false)", [text])
            return connection.execute("SHOW snowflake.worker_id").fetchone()[0]

        kept = {"007": "7", " 42 ": "42", "+42": "42", "42.0": "42", "0x10": "16", "1e2": "100"}
        assert {text: choose(text) for text in kept} == kept
        for text, cause in {
            "010": "octal",
            " +0042": "octal",
            "08": "octal",
            "42.5": "not a whole number",
            "-0.5": "not a whole number",
            "1.000": "thousands",
            "1,000": "whole number",
            "42s": "whole number",
            "": "whole number",
            "2147483648": "whole number",
            "-2": "outside the valid range",
        }.items():
            with raises_sqlstate("22023") as error:
                choose(text)
            assert cause in error.message + error.detail, text
        assert connection.execute(WORKER).fetchone() == (100,)


def test_an_octal_worker_id_that_was_stored_earlier_issues_nothing(db):
    db.sql(f"ALTER DATABASE {db.name} SET snowflake.worker_id = '010'")
    with raises_sqlstate("22023") as error:
        db.sql(WORKER)
    assert "snowflake.worker_id" in error.message


def test_no_other_setting_is_an_unchecked_integer(db):
    assert not db.sql(
        "LOAD 'snowflake'; SELECT name FROM pg_settings"
        " WHERE name LIKE 'snowflake.%' AND vartype IN ('integer', 'real') AND unit IS NULL"
    )


@pytest.mark.every_version
def test_a_duration_is_checked_wherever_it_comes_from(new_shop):
    shop = new_shop({"snowflake.clock_tolerance": "007s"})
    with shop.connect() as loaded:
        loaded.execute(WORKER)
        names = [name for (name,) in loaded.execute(DURATIONS)]
        assert len(names) >= 6
        for name in names:
            for text, cause in {"010s": "octal", "5000.5": "whole number"}.items():
                with raises_sqlstate("22023") as error:
                    loaded.execute(f"ALTER SYSTEM SET {name} = '{text}'")
                assert cause in error.detail

        shop.server.configure({"snowflake.clock_tolerance": "010s"})
        assert loaded.execute("SHOW snowflake.clock_tolerance").fetchone() == ("7s",)
        with raises_sqlstate("22023"):
            shop.sql(WORKER)

        loaded.execute("ALTER SYSTEM SET snowflake.clock_tolerance = '8s'")
        loaded.execute("ALTER SYSTEM SET snowflake.safety_margin = '0.25s'")
        shop.server.reload()
        assert loaded.execute("SHOW snowflake.clock_tolerance").fetchone() == ("8s",)
        assert loaded.execute("SHOW snowflake.safety_margin").fetchone() == ("250ms",)
    assert shop.value(WORKER) == 42


def test_a_preloaded_library_keeps_its_values_through_a_reload_with_octal_ones(new_shop):
    shop = new_shop({"shared_preload_libraries": "snowflake", "snowflake.clock_tolerance": "7s"})
    shop.server.configure({"snowflake.clock_tolerance": "010s", "snowflake.worker_id": "010"})
    assert (shop.value("SHOW snowflake.clock_tolerance"), shop.value(WORKER)) == ("7s", 42)
    assert shop.server.log().count("A leading zero makes a number octal") == 2


def test_ranges_and_layouts_are_decimal(new_shop):
    settings = {"worker_id": None, "worker_source": "hostname", "worker_range": " 010 - 010 "}
    shop = new_shop({f"snowflake.{name}": value for name, value in settings.items()})
    assert shop.value(WORKER) == 10
    assert shop.value("SELECT 'worker_bits=010'::snowflake_layout::text") == "default"


@pytest.mark.every_version
def test_bad_text_need_not_raise(db, installation):
    if installation.major < 16:
        with raises_sqlstate("22P02"):
            db.sql("SELECT 'x'::snowflake_layout")
        return
    for text, sqlstate in {"js53": None, "x": "22P02", "epoch=202401": "22023"}.items():
        assert db.sql(
            "SELECT pg_input_is_valid(%(text)s, 'snowflake_layout'), sql_error_code"
            " FROM pg_input_error_info(%(text)s, 'snowflake_layout')",
            {"text": text},
        ) == [(sqlstate is None, sqlstate)]
