// What the install and upgrade scripts ask of the library.
#include "pg/base/postgres.hpp"

#include "pg/issue/worker_id.hpp"
#include "pg/state/copies.hpp"
#include "pg/state/shared_memory.hpp"

namespace snowflake::pg {

SQL_FUNCTION(snowflake_begin_script) {
    // If connections that run an older library have issued an ID, this asks for a restart.
    (void)server_run_id();
    // A copy that is made before the first ID must know its original's worker ids too.
    if (const core::WorkerIds ids = choose_worker_ids(settings.layout).ids; !ids.empty())
        note_worker_ids(ids);
    PG_RETURN_VOID();
}

} // namespace snowflake::pg
