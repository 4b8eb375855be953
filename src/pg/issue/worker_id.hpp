// The one place where a backend learns its worker id.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/layout/layout.hpp"
#include "pg/base/refusal.hpp"
#include "pg/base/settings.hpp"
#include "pg/registry/requests.hpp"

namespace snowflake::pg {

struct WorkerChoice {
    int32 id = unset_worker_id;
    const Refusal *refusal = nullptr; // why the id cannot be used
    bool unclaimed = false;           // the registry must first be asked
};

// Never waits, and changes nothing.
WorkerChoice choose_worker_id(const core::Layout &layout);

} // namespace snowflake::pg
