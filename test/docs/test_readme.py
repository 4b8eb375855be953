"""The README's SQL and its demo, as a new user meets them."""

import re

from harness import CHECKOUT, code_blocks, run


def test_the_sql_runs_as_printed(server):
    server.sql("CREATE ROLE shopkeeper LOGIN")
    shop = server.create_database("shop", owner="shopkeeper", worker_id=None, extension=False)
    set_up, main_job, *others = code_blocks("README.md")

    shop.psql(set_up)
    decoded = [line.split("|") for line in shop.psql(main_job, user="shopkeeper").splitlines()]
    assert [worker_id for _id, _ts, worker_id, *_ in decoded] == ["42"] * 3

    printed = shop.psql("".join(others), user="shopkeeper")
    assert "1000000" in printed.splitlines()
    newest = int(decoded[0][0])
    assert shop.value("INSERT INTO customers DEFAULT VALUES RETURNING id") > newest


def test_the_demo_shows_ids_and_a_refusal(installation):
    printed = run("make", "demo", cwd=CHECKOUT).stdout
    assert len(re.findall(r"^ \d{18,19} \| .* \| +42 \|", printed, re.MULTILINE)) == 3
    assert re.search(r"^ERROR: .*clock moved backwards", printed, re.MULTILINE)
