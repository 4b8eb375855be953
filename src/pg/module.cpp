// What happens when the library is loaded.
#include "pg/postgres.hpp"

#include "pg/layout_type.hpp"
#include "pg/nextval.hpp"
#include "pg/placeholders.hpp"
#include "pg/registry_settings.hpp"
#include "pg/settings.hpp"
#include "pg/shared_memory.hpp"
#include "pg/state_table.hpp"

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init();
}

void _PG_init() {
    using namespace snowflake::pg;

    define_over_placeholders([] {
        define_layout_setting();
        define_settings();
        define_registry_settings();
    });
    watch_state_table();
    watch_discard();
    if (process_shared_preload_libraries_in_progress)
        reserve_shared_memory();
}
