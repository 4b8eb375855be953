// What all backends of a server share. It is taken on first use, so no preload is needed.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/leap_watch.hpp"
#include "core/generator/slot.hpp"
#include "pg/issue/alerts.hpp"
#include "pg/registry/claims.hpp"

extern "C" {
#include "storage/lwlock.h"
}

namespace snowflake::pg {

inline constexpr int max_slots = 256;

struct SharedMemory {
    // A slot is never given back: it is the only record of its worker's last ID.
    std::array<core::Slot, max_slots> slots;
    std::array<int32, max_slots> worker_ids{};
    std::atomic<int> slots_used = 0;

    // Drawn at random. It tells the state rows that this run wrote from all others.
    int64 run_id = 0;
    core::LeapWatch leaps;
    Alerts alerts;
    Claims claims;

    // Protects worker_ids, slots_used, alerts and claims. Nothing waits while it is held.
    LWLock lock{};
};

// Called when the library is preloaded.
void reserve_shared_memory();

SharedMemory &shared_memory();

// Null if the worker id has not been used since the server started.
core::Slot *find_slot(int32 worker_id);

// Null if the worker id has no slot, and all are taken.
core::Slot *try_add_slot(int32 worker_id);

// Raises check_free_slot()'s refusal if there is one.
core::Slot &find_or_add_slot(int32 worker_id);

// Null unless the worker id needs a slot, and all are taken.
const Refusal *check_free_slot(int32 worker_id);

// The renewal lock orders all writes of one worker id's horizons, to its file and to its rows.
// Returns false if it is busy and `wait` is not set. An abort releases it.
bool lock_renewal(int32 worker_id, bool wait);
void unlock_renewal(int32 worker_id);

} // namespace snowflake::pg
