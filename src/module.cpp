// What happens when the library is loaded.
#include "pg/base/postgres.hpp"

#include "adopt/sequences/hooks.hpp"
#include "pg/base/changes.hpp"
#include "pg/base/settings.hpp"
#include "pg/functions/nextval.hpp"
#include "pg/issue/issue.hpp"
#include "pg/planner/hooks.hpp"
#include "pg/state/shared_memory.hpp"
#include "pg/state/state_table.hpp"
#include "pg/state/wal_flush.hpp"

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init();
}

void _PG_init() {
    using namespace snowflake::pg;

    change_listener = close_hot_path;
    define_settings();
    watch_state_table();
    watch_inserts();
    watch_discard();
    watch_planner();
    watch_key_sequences();
    if (process_shared_preload_libraries_in_progress)
        reserve_shared_memory();
}
