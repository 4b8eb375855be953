// Keeps a copy of a data directory from using the worker ids of an original that may still run.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/worker_ids.hpp"
#include "pg/base/refusal.hpp"

namespace snowflake::pg {

// These ignore ids that a registry has granted. `function` is any of the extension's.

// To be called before the ids issue. It notes them in the data directory, for its copies to find.
// Null unless that fails, or snowflake.on_copy refuses them.
const Refusal *admit_worker_ids(const core::WorkerIds &ids, Oid function);

struct CopyForecast {
    const Refusal *refusal = nullptr;
    const char *warning = nullptr;
    bool needs_file = false; // under the lock of the file of unset_worker_id
};

// What that call would answer, on a standby after a promotion. It changes nothing.
CopyForecast forecast_copy(const core::WorkerIds &ids, Oid function);

// Notes the ids ahead of their use. A failure is left for the first call to report.
void note_worker_ids(const core::WorkerIds &ids);

} // namespace snowflake::pg
