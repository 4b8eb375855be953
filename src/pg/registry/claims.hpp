// The claims on the registry, in shared memory: backends post what they want, and the background
// worker posts what it has got. The grant itself goes through the worker id's slot.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/registry/claimant_group.hpp"
#include "pg/base/settings.hpp"

namespace snowflake::pg {

// A claim is for snowflake.worker_count ids. A server needs one, and one more for each worker id
// that is fixed for a database or a role, and for each layout that is too narrow for the ids that
// it holds.
inline constexpr int max_claims = 8;

inline constexpr const char *own_server_warning =
    "The registry is in this same server, so a clone would take it along and repeat its IDs.";

struct Claim {
    bool in_use = false;
    bool no_process = false;    // the background worker could not be started
    bool in_own_server = false; // the registry's table is in this very server
    core::FailureKind failure_kind = core::FailureKind::none;
    core::WorkerIds held{};
    core::IdRequest request{};
    int64 asked_us = 0;             // when a backend last waited for it, by the boot clock
    std::array<char, 400> detail{}; // of the failure; ASCII
};

// For backends.

// A copy of the request's claim. Ids that it lacks are made up from those of other claims, where
// they fit. If nothing serves the request, the result is not in use.
Claim find_claim(const core::IdRequest &request);

bool has_room_for_claim();

// The background worker's snowflake.worker_range, if one is running.
std::optional<core::WorkerRange> range_of_worker();

// Posts the request if there is room, and wakes or starts the background worker.
void ask_for(const core::IdRequest &request);

// For the background worker.

// Returns false if another is running. When this process exits, all claims are dropped.
bool become_registry_worker(core::WorkerRange range);
Claim read_claim(int index);
bool is_held_by_any_claim(int32 worker_id);
void post_outcome(int index, const core::WorkerIds &held, const core::ClaimFailure &failure,
                  bool in_own_server);
void drop_claim(int index);

} // namespace snowflake::pg
