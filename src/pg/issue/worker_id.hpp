// The one place where a backend learns its worker ids.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/worker_ids.hpp"
#include "core/layout/layout.hpp"
#include "pg/base/refusal.hpp"
#include "pg/base/settings.hpp"
#include "pg/registry/requests.hpp"

namespace snowflake::pg {

// With neither ids nor a refusal, the registry must first be asked.
struct WorkerChoice {
    int32 first = unset_worker_id; // it may be known even where there are no ids
    core::WorkerIds ids{};
    const Refusal *refusal = nullptr;
};

// Never waits, and changes nothing.
WorkerChoice choose_worker_ids(const core::Layout &layout);

// Null if shared memory has a slot for each of the ids, or room for those that it lacks.
const Refusal *check_room_for_slots(const core::WorkerIds &ids);

} // namespace snowflake::pg
