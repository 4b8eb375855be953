"""The job that docs/partitions.md schedules, under a real pg_cron."""

from harness import code_block, wait_until

PAGE = "docs/partitions.md"
DAY = 86400


def test_the_job_makes_and_drops_partitions(new_server):
    server = new_server(
        {
            "shared_preload_libraries": "pg_cron",
            "cron.use_background_workers": "on",
            "snowflake.worker_id": 1,
            "snowflake.max_clock_leap": "500d",  # the server is off for that long
        },
        start=False,
    )
    server.clock.set(-500 * DAY)
    server.start()
    server.sql(
        """CREATE EXTENSION snowflake; CREATE EXTENSION pg_cron; CREATE ROLE alice LOGIN;
           GRANT USAGE ON SCHEMA cron TO alice; GRANT CREATE ON SCHEMA public TO alice"""
    )
    server.sql(code_block(PAGE, "An example"), user="alice")
    server.sql("INSERT INTO events (payload) VALUES ('\"old\"')")
    server.sql(code_block(PAGE, "Scheduling"), user="alice")

    # This schedule saves waiting for the hour.
    server.sql("UPDATE cron.job SET schedule = '@reboot'")
    server.stop()
    server.clock.set(0)
    server.start()
    runs = "SELECT status, return_message FROM cron.job_run_details WHERE end_time IS NOT NULL"
    assert wait_until(lambda: server.sql(runs)) == [("succeeded", "SELECT 1")]

    server.sql("INSERT INTO events (payload) VALUES ('\"new\"')")
    assert server.value("SELECT payload FROM events") == "new"
