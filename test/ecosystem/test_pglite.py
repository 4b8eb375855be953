"""The plain SQL edition runs in PGlite, so that an application's tests need no server."""

import json

import pytest
from harness import plain, run

PROGRAM = """
import { readFileSync } from "node:fs";
import { PGlite } from "@electric-sql/pglite";

const edition = readFileSync("snowflake.sql", "utf8");
let db = new PGlite("data");
const value = (sql) =>
  db.query(sql, [], { rowMode: "array" }).then(({ rows }) => rows[0][0], (error) => error.code);
const seen = {};

await db.exec(edition);
seen.withoutWorker = await value("SELECT snowflake_nextval()");
await db.exec(`
  SELECT snowflake_set_worker_id(7);
  CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n serial);
  INSERT INTO orders (n) SELECT generate_series(1, 5000)`);

await db.close();
db = new PGlite("data");
await db.exec(edition);
const before = Date.now();
const id = await value("INSERT INTO orders (n) VALUES (5001) RETURNING id");
const made = await value(`SELECT snowflake_timestamp(${id})`);
seen.hasItsTime = before <= made && made <= Date.now();
seen.isCurrval = id === (await value("SELECT snowflake_currval()"));
seen.type = typeof id;
seen.worker = await value(`SELECT worker_id FROM snowflake_decode(${id})`);
seen.inOrder = await value(
  "SELECT array_agg(n ORDER BY id) = array_agg(n ORDER BY n) FROM orders");
seen.inRange = await value(
  "SELECT count(*) FROM orders WHERE snowflake_in_range(id, now() - interval '1 day', 'infinity')");

await db.exec("SELECT snowflake_advance(snowflake_min_id(now() + interval '1 day'))");
seen.behindTheFloor = await value("SELECT snowflake_nextval()");
await db.close();
console.log(JSON.stringify(seen));
"""


@pytest.mark.parametrize("preset, type_in_javascript", [("default", "bigint"), ("js53", "number")])
def test_it_issues_reads_and_refuses(node_modules, tmp_path, preset, type_in_javascript):
    (tmp_path / "node_modules").symlink_to(node_modules)
    (tmp_path / "snowflake.sql").write_text(plain.script(preset=preset))
    (tmp_path / "program.mjs").write_text(PROGRAM)
    assert json.loads(run("node", "program.mjs", cwd=tmp_path).stdout) == {
        "withoutWorker": "SF003",
        "hasItsTime": True,
        "isCurrval": True,
        "type": type_in_javascript,
        "worker": 7,
        "inOrder": True,
        "inRange": 5001,
        "behindTheFloor": "SF001",
    }
