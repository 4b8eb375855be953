// Notices that this data directory is a copy of one that used the same worker ids.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/worker_ids.hpp"
#include "pg/base/refusal.hpp"

namespace snowflake::pg {

// These three ignore ids that a registry has granted. `function` is any of the extension's.

// Null unless snowflake.on_copy refuses these ids. It changes nothing.
const Refusal *check_copy(const core::WorkerIds &ids, Oid function);

// For the status. Null unless this is a copy that shares one of the ids with its original.
const char *describe_copy(const core::WorkerIds &ids);

// To be called before an ID from the slow path is handed out. The first time, it notes the ids as
// this directory's, and logs a line if it is such a copy.
void note_worker_ids(const core::WorkerIds &ids, Oid function);

} // namespace snowflake::pg
