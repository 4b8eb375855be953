// The one place where a backend learns its worker id.
#pragma once

#include "pg/postgres.hpp"

#include "core/layout.hpp"
#include "pg/refusal.hpp"
#include "pg/settings.hpp"

namespace snowflake::pg {

struct WorkerChoice {
    int32 id = unset_worker_id;
    const Refusal *refusal = nullptr; // why the id cannot be used
};

// Never waits, and changes nothing.
WorkerChoice choose_worker_id(const core::Layout &layout);

// As snowflake_status shows it.
const char *worker_source_name();

} // namespace snowflake::pg
