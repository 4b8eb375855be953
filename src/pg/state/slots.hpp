// Each worker id's slot in shared memory.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/leap_watch.hpp"
#include "core/generator/slot.hpp"

#include <utility>

namespace snowflake::pg {

inline constexpr int max_slots = 256;

// Null if the worker id has not been used since the server started.
core::Slot *find_slot(int32 worker_id);

// Null if the worker id has no slot, and all are taken.
core::Slot *try_add_slot(int32 worker_id);

// How many more worker ids try_add_slot() has room for.
int free_slots();

core::LeapWatch &leap_watch();

// Slots are only ever added, so an index below slots_in_use() always names the same one.
int slots_in_use();
std::pair<int32, core::Slot *> slot_at(int index);

} // namespace snowflake::pg
