// What the install and upgrade scripts ask of the library.
#include "pg/base/postgres.hpp"

#include "pg/state/shared_memory.hpp"

namespace snowflake::pg {

// If connections that run an older library have issued an ID, this fails and asks for a restart.
SQL_FUNCTION(snowflake_require_current_library) {
    (void)server_run_id();
    PG_RETURN_VOID();
}

} // namespace snowflake::pg
