// The claims on the registry, in shared memory: backends post what they want, and the background
// worker posts what it has got. The grant itself goes through the worker id's slot.
#pragma once

#include "pg/postgres.hpp"

#include "core/keeper.hpp"
#include "pg/settings.hpp"

extern "C" {
#include "storage/latch.h"
}

namespace snowflake::pg {

// A server needs one, and one more for each worker id that is fixed for a database or a role, and
// for each layout that is too narrow for the ids that it holds.
inline constexpr int max_claims = 8;

struct Claim {
    bool in_use = false;
    bool no_process = false; // the background worker could not be started
    core::Obstacle obstacle = core::Obstacle::none;
    int32 held_id = unset_worker_id;
    core::Want want{};
    int64 asked_us = 0;             // when a backend last waited for it, by the boot clock
    std::array<char, 400> detail{}; // of the obstacle; ASCII
};

// Only the background worker takes a claim out of use.
struct Claims {
    std::array<Claim, max_claims> entries;
    Latch *keeper_latch = nullptr; // set while the background worker runs
    int64 next_launch_us = 0;
};

// For backends.

// A copy of the claim that serves a want, which may have been made for another. If there is none,
// the result is not in use.
Claim find_claim(const core::Want &want);

bool has_room_for_claim();

// Posts the want if there is room, and wakes or starts the background worker.
void ask_for(const core::Want &want);

// For the background worker.

// False if another is running. When this process exits, all claims are dropped.
bool become_keeper();
Claim read_claim(int index);
void post_outcome(int index, int32 held_id, const core::Trouble &trouble);
void drop_claim(int index);

} // namespace snowflake::pg
