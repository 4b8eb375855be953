// The claims on the registry, in shared memory.
#include "pg/registry/claims.hpp"

#include "pg/state/shared_memory.hpp"

extern "C" {
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/latch.h"
}

namespace snowflake::pg {
namespace {

// A worker that has not shown up after this long is started again. A spare one exits at once.
constexpr int64 launch_interval_us = int64{1000} * 1000;

// Only the background worker takes a claim out of use.
struct Claims {
    std::array<Claim, max_claims> entries;
    Latch *worker_latch = nullptr; // set while the background worker runs
    int64 next_launch_us = 0;
};

SharedPart<Claims> shared("snowflake claims");

// Any id that this server holds is safe to use. But a fixed one belongs to the databases for which
// it was set.
bool happens_to_serve(const Claim &claim, const core::IdRequest &request) {
    return request.range.contains(claim.held_id) && (request.fixed || !claim.request.fixed);
}

// A request's own claim comes first, unless it has no id: what it waits for may be held by another.
Claim *look_up(Claims &claims, const core::IdRequest &request) {
    Claim *own = nullptr;
    Claim *other = nullptr;
    for (Claim &claim : claims.entries) {
        if (claim.in_use && claim.request == request)
            own = &claim;
        else if (other == nullptr && happens_to_serve(claim, request))
            other = &claim;
    }
    if (own != nullptr && own->held_id != unset_worker_id)
        return own;
    return other != nullptr ? other : own;
}

Claim *look_up_or_add(Claims &claims, const core::IdRequest &request) {
    if (Claim *claim = look_up(claims, request))
        return claim;
    for (Claim &claim : claims.entries)
        if (!claim.in_use)
            return &(claim = {.in_use = true, .request = request});
    return nullptr;
}

// The worker connects to no database, so it blocks no DROP DATABASE. If it exits, the next call
// that needs it starts another.
bool launch_worker() {
    BackgroundWorker worker{};
    worker.bgw_flags = BGWORKER_SHMEM_ACCESS;
    worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
    worker.bgw_restart_time = BGW_NEVER_RESTART;
    strlcpy(worker.bgw_name, "snowflake registry", sizeof worker.bgw_name);
    strlcpy(worker.bgw_type, "snowflake registry", sizeof worker.bgw_type);
    strlcpy(worker.bgw_library_name, "snowflake", sizeof worker.bgw_library_name);
    strlcpy(worker.bgw_function_name, "snowflake_registry_main", sizeof worker.bgw_function_name);
    return RegisterDynamicBackgroundWorker(&worker, nullptr);
}

void note_failed_launch(Claims &claims) {
    for (Claim &claim : claims.entries)
        claim.no_process = claim.in_use && claims.worker_latch == nullptr;
}

void drop_all_claims(int /*code*/, Datum /*argument*/) {
    shared.with_lock(LW_EXCLUSIVE, [](Claims &claims) { claims = {}; });
}

} // namespace

Claim find_claim(const core::IdRequest &request) {
    Claim copy;
    shared.with_lock(LW_SHARED, [&](Claims &claims) {
        if (const Claim *claim = look_up(claims, request))
            copy = *claim;
    });
    return copy;
}

bool has_room_for_claim() {
    bool full = false;
    shared.with_lock(LW_SHARED, [&](Claims &claims) {
        full = std::ranges::all_of(claims.entries, &Claim::in_use);
    });
    return !full;
}

void ask_for(const core::IdRequest &request) {
    const int64 now_us = core::SystemClock().boot_us();
    bool launch = false;
    Latch *worker_latch = nullptr;
    shared.with_lock(LW_EXCLUSIVE, [&](Claims &claims) {
        if (Claim *claim = look_up_or_add(claims, request))
            claim->asked_us = now_us;
        worker_latch = claims.worker_latch;
        launch = worker_latch == nullptr && now_us >= claims.next_launch_us;
        if (launch)
            claims.next_launch_us = now_us + launch_interval_us;
    });

    if (worker_latch != nullptr)
        SetLatch(worker_latch);
    if (launch && !launch_worker())
        shared.with_lock(LW_EXCLUSIVE, note_failed_launch);
}

bool become_registry_worker() {
    bool first = false;
    shared.with_lock(LW_EXCLUSIVE, [&](Claims &claims) {
        first = claims.worker_latch == nullptr;
        if (first)
            claims.worker_latch = MyLatch;
    });
    if (first)
        before_shmem_exit(drop_all_claims, 0);
    return first;
}

Claim read_claim(int index) {
    Claim copy;
    shared.with_lock(LW_SHARED, [&](Claims &claims) { copy = claims.entries[index]; });
    return copy;
}

void post_outcome(int index, int32 held_id, const core::ClaimFailure &failure) {
    // Readers may have any encoding.
    std::string detail = core::printable(failure.detail, sizeof(Claim::detail) - sizeof "...");
    if (detail.size() < failure.detail.size())
        detail += "...";
    shared.with_lock(LW_EXCLUSIVE, [&](Claims &claims) {
        Claim &claim = claims.entries[index];
        claim.no_process = false;
        claim.held_id = held_id;
        claim.failure_kind = failure.kind;
        strlcpy(claim.detail.data(), detail.c_str(), claim.detail.size());
    });
}

void drop_claim(int index) {
    shared.with_lock(LW_EXCLUSIVE, [&](Claims &claims) { claims.entries[index] = {}; });
}

} // namespace snowflake::pg
