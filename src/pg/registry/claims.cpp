// The claims on the registry, in shared memory.
#include "pg/registry/claims.hpp"

#include "pg/state/background.hpp"
#include "pg/state/shared_memory.hpp"

extern "C" {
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
    Latch *worker_latch = nullptr; // these two are set while the background worker runs
    std::optional<core::WorkerRange> worker_range;
    int64 next_launch_us = 0;
};

SharedPart<Claims> shared("snowflake claims");

Claim *own_claim(Claims &claims, const core::IdRequest &request) {
    for (Claim &claim : claims.entries)
        if (claim.in_use && claim.request == request)
            return &claim;
    return nullptr;
}

// Any id that this server holds is safe to use. But a fixed one belongs to the databases for which
// it was set. Returns the first claim that had an id to add.
const Claim *borrow_ids(const Claims &claims, const core::IdRequest &request,
                        core::WorkerIds &ids) {
    const Claim *lender = nullptr;
    for (const Claim &claim : claims.entries) {
        if (claim.request.fixed && !request.fixed)
            continue;
        for (const int32 worker_id : claim.held) {
            if (ids.size() == request.count || !request.range.contains(worker_id))
                continue;
            core::add_in_order(ids, worker_id);
            lender = lender != nullptr ? lender : &claim;
        }
    }
    return lender;
}

// Borrowing too few ids must not keep a request from being made, so that waits for its own answer.
Claim look_up(Claims &claims, const core::IdRequest &request) {
    const Claim *own = own_claim(claims, request);
    Claim found = own != nullptr ? *own : Claim{};
    const bool answered = !found.held.empty() || found.failure_kind != core::FailureKind::none;

    core::WorkerIds ids = found.held;
    const Claim *lender = borrow_ids(claims, request, ids);
    if (ids.size() == request.count && found.held.empty())
        found = *lender;
    if (ids.size() == request.count || answered)
        found.held = ids;
    return found;
}

Claim *look_up_or_add(Claims &claims, const core::IdRequest &request) {
    const Claim serving = look_up(claims, request);
    if (serving.in_use)
        return own_claim(claims, serving.request);
    for (Claim &claim : claims.entries)
        if (!claim.in_use)
            return &(claim = {.in_use = true, .request = request});
    return nullptr;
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
    shared.with_lock(LW_SHARED, [&](Claims &claims) { copy = look_up(claims, request); });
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
    // The worker connects to no database, so it blocks no DROP DATABASE. If it exits, the next call
    // that needs it starts another.
    if (launch && !start_background_worker("snowflake registry", "snowflake_registry_main"))
        shared.with_lock(LW_EXCLUSIVE, note_failed_launch);
}

std::optional<core::WorkerRange> range_of_worker() {
    std::optional<core::WorkerRange> range;
    shared.with_lock(LW_SHARED, [&](Claims &claims) { range = claims.worker_range; });
    return range;
}

bool become_registry_worker(core::WorkerRange range) {
    bool first = false;
    shared.with_lock(LW_EXCLUSIVE, [&](Claims &claims) {
        first = claims.worker_latch == nullptr;
        if (first) {
            claims.worker_latch = MyLatch;
            claims.worker_range = range;
        }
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

bool is_held_by_any_claim(int32 worker_id) {
    core::WorkerIds ids;
    shared.with_lock(LW_SHARED, [&](Claims &claims) {
        borrow_ids(claims, core::IdRequest::exactly(worker_id), ids);
    });
    return !ids.empty();
}

void post_outcome(int index, const core::WorkerIds &held, const core::ClaimFailure &failure,
                  bool in_own_server) {
    // Readers may have any encoding.
    std::string detail = core::printable(failure.detail, sizeof(Claim::detail) - sizeof "...");
    if (detail.size() < failure.detail.size())
        detail += "...";
    shared.with_lock(LW_EXCLUSIVE, [&](Claims &claims) {
        Claim &claim = claims.entries[index];
        claim.no_process = false;
        claim.in_own_server = in_own_server;
        claim.held = held;
        claim.failure_kind = failure.kind;
        strlcpy(claim.detail.data(), detail.c_str(), claim.detail.size());
    });
}

void drop_claim(int index) {
    shared.with_lock(LW_EXCLUSIVE, [&](Claims &claims) { claims.entries[index] = {}; });
}

} // namespace snowflake::pg
