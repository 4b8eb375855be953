// The one place where a backend learns its worker id.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/layout/layout.hpp"
#include "pg/base/refusal.hpp"
#include "pg/base/settings.hpp"

namespace snowflake::pg {

struct WorkerChoice {
    int32 id = unset_worker_id;
    const Refusal *refusal = nullptr; // why the id cannot be used
    bool unclaimed = false;           // the registry must first be asked
};

// Never waits, and changes nothing.
WorkerChoice choose_worker_id(const core::Layout &layout);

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
};

// Only for worker_source = etcd.
RegistryState registry_state(const core::Layout &layout);

} // namespace snowflake::pg
