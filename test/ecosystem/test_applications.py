"""Debian's Roundcube and MediaWiki, run through their own code around the README's steps."""

import json
from pathlib import Path

import pytest
from harness.pages import code_block

PHP = Path(__file__).parent / "php"
LOOK, WIDEN, SWITCH = (
    line
    for line in code_block("README.md", "An existing database", "sh").splitlines()
    if not line.startswith("#")
)

# The columns of type integer or smallint in which MediaWiki keeps keys. None has a foreign key.
REFERENCES = """
    actor_user ar_page_id ar_parent_id ar_rev_id bp_user cl_from content_model ct_log_id ct_rc_id
    ct_rev_id ct_tag_id el_from fa_deleted_user il_from ipb_parent_block_id ipb_user ipc_rev_id
    ir_ipb_id ir_value iwl_from ll_from log_page ls_log_id page_latest pl_from pp_page pr_page
    pt_user rc_cur_id rc_last_oldid rc_logid rc_this_oldid rd_from rev_page rev_parent_id
    revcomment_rev si_page si_site slot_role_id tl_from ufg_user ug_user up_user us_user user_id
    we_item wl_user
""".split()

NARROW = """
    SELECT column_name FROM information_schema.columns
    WHERE table_schema = 'mediawiki' AND data_type IN ('smallint', 'integer')
"""


@pytest.fixture
def shop(new_server):
    server = new_server()
    server.sql("CREATE ROLE shop LOGIN")
    return server.create_database("shop", owner="shop")


def as_owner(shop, command, check=True):
    return shop.run("/bin/sh", "-c", command, env={"PGUSER": "shop"}, check=check)


def assert_it_works_throughout(shop, use):
    """`use` runs the application as a new user, and returns the keys of the rows that it made."""
    assert max(use("Ann")) < 100
    as_owner(shop, WIDEN)
    assert max(use("Bea")) < 100
    as_owner(shop, SWITCH)
    assert min(use("Cat")) > 1 << 53
    assert as_owner(shop, "pg_snowflake check").stdout == ""


def test_roundcube(shop, tmp_path):
    shop.psql(Path("/usr/share/roundcube/SQL/postgres.initial.sql").read_text(), user="shop")
    (tmp_path / "defaults.inc.php").symlink_to("/etc/roundcube/defaults.inc.php")
    (tmp_path / "config.inc.php").write_text(
        f"""<?php
        $config['db_dsnw'] = 'pgsql://shop@unix({shop.server.host})/shop';
        $config['log_dir'] = $config['temp_dir'] = '{tmp_path}';"""
    )

    def use(name):
        env = {"ROUNDCUBE_CONFIG_DIR": str(tmp_path)}
        return json.loads(shop.run("php", PHP / "roundcube.php", name, env=env).stdout)

    assert "Blockers: 0." in as_owner(shop, LOOK).stdout
    assert_it_works_throughout(shop, use)


def test_mediawiki(shop, tmp_path):
    settings = tmp_path / "LocalSettings.php"
    env = {"MW_CONFIG_FILE": str(settings)}
    shop.run(
        *("php", "/usr/share/mediawiki/maintenance/install.php", "--dbtype=postgres"),
        *(f"--dbserver={shop.server.host}", f"--dbport={shop.server.port}", "--dbname=shop"),
        *("--dbuser=shop", "--dbpass=unused", f"--confpath={tmp_path}", "--skins=Vector"),
        *("--pass=a long password", "Wiki", "Admin"),
        env=env,
    )
    # Debian's settings name folders of the system.
    with settings.open("a") as file:
        file.write(f"$wgCacheDirectory = $wgUploadDirectory = '{tmp_path}';")
        file.write("$wgDBerrorLog = false; $wgDebugLogGroups = []; $wgShowExceptionDetails = true;")

    def use(name):
        return json.loads(shop.run("php", PHP / "mediawiki.php", name, env=env).stdout)

    def narrow():
        return {name for (name,) in shop.sql(NARROW)}

    assert narrow() >= set(REFERENCES)
    look = as_owner(shop, LOOK, check=False)
    assert look.returncode == 1
    assert "rev_page: Its name suggests that it holds mediawiki.page.page_id" in look.stdout

    assert_it_works_throughout(shop, use)
    assert narrow() & set(REFERENCES) == set()
    assert narrow() >= {"page_len", "page_namespace", "page_is_redirect", "img_width"}
