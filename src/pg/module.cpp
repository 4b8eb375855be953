// What happens when the library is loaded.
#include "pg/postgres.hpp"

#include "pg/layout_type.hpp"

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init();
}

void _PG_init() {
    snowflake::pg::define_layout_setting();
}
