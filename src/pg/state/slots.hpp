// Each worker id's slot in shared memory, and the lock under which its horizons are renewed.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/leap_watch.hpp"
#include "core/generator/slot.hpp"

namespace snowflake::pg {

inline constexpr int max_slots = 256;

// Null if the worker id has not been used since the server started.
core::Slot *find_slot(int32 worker_id);

// Null if the worker id has no slot, and all are taken.
core::Slot *try_add_slot(int32 worker_id);

// How many more worker ids try_add_slot() has room for.
int free_slots();

core::LeapWatch &leap_watch();

// The renewal lock orders all writes of one worker id's horizons, to its file and to its rows.
// Returns false if it is busy and `wait` is not set. An abort releases it.
bool lock_renewal(int32 worker_id, bool wait);
void unlock_renewal(int32 worker_id);

} // namespace snowflake::pg
