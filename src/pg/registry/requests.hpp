// How a backend gets its worker id from the registry. It never talks to the store itself: it asks
// the background worker, through the claims in shared memory.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/worker_ids.hpp"
#include "core/layout/layout.hpp"
#include "pg/base/refusal.hpp"

namespace snowflake::pg {

// With neither an id nor a refusal, the registry must first be asked: see RegistryWait.
struct RegistryChoice {
    core::WorkerIds ids{}; // rising; fewer than snowflake.worker_count if no more could be had
    const Refusal *refusal = nullptr;
};

// Never waits, and changes nothing.
RegistryChoice choose_from_registry(const core::Layout &layout);

// Says that too few ids of snowflake.worker_range fit the layout.
const Refusal *explain_range(const core::Layout &layout);

// One call's wait for the registry: for a worker id, or for more of its milliseconds.
class RegistryWait {
public:
    // Asks, and sleeps a moment. Null if the caller should look again, until its time is up.
    const Refusal *take_turn(const core::Layout &layout);

private:
    int64 deadline_us_ = 0;
};

struct RegistryState {
    bool asked = false;
    const Refusal *failure = nullptr; // what last kept it from granting or renewing
    const char *warning = nullptr;    // why it protects nothing, though it works
};

// Only where uses_registry().
RegistryState registry_state(const core::Layout &layout);

} // namespace snowflake::pg
