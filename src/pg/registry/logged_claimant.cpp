// The registry's lines in the server log.
#include "pg/registry/logged_claimant.hpp"

#include "pg/registry/claims.hpp"

#include <algorithm>

namespace snowflake::pg {
namespace {

constexpr int64 log_interval_us = int64{60} * 1000 * 1000;

bool contains(const core::WorkerIds &ids, int32 worker_id) {
    return std::ranges::find(ids, worker_id) != ids.end();
}

// "worker id 7", or "worker ids 7, 8, 12".
std::string describe(const core::WorkerIds &ids) {
    std::string list;
    for (const int32 worker_id : ids)
        list += (list.empty() ? "" : ", ") + std::to_string(worker_id);
    return (ids.size() == 1 ? "worker id " : "worker ids ") + list;
}

} // namespace

LoggedClaimant::LoggedClaimant(const core::IdRequest &request,
                               const core::ClaimantSettings &claimant_settings,
                               const core::ClaimantHost &host)
    : group_(request, claimant_settings, host, is_held_by_any_claim) {}

int64 LoggedClaimant::step(core::RegistryStore &store) {
    const int64 pause_ms = group_.step(store);
    const core::WorkerIds now_held = group_.worker_ids();
    for (const int32 worker_id : held_)
        if (!contains(now_held, worker_id))
            ereport(LOG, errmsg("snowflake lost worker id %d", worker_id),
                    errdetail("Its record in the registry was taken over, changed or deleted."));
    if (!std::ranges::includes(held_, now_held))
        ereport(LOG, errmsg("snowflake holds %s", describe(now_held).c_str()));
    held_ = now_held;
    return pause_ms;
}

void LoggedClaimant::release(core::RegistryStore &store) {
    group_.release(store);
    if (held_.empty())
        return;
    if (failure().kind == core::FailureKind::none)
        ereport(LOG, errmsg("snowflake released %s", describe(held_).c_str()));
    else
        ereport(LOG, errmsg("snowflake could not release %s", describe(held_).c_str()),
                errdetail("%s", failure().detail.c_str()));
}

void LoggedClaimant::log_failure() {
    using core::FailureKind;
    const FailureKind kind = failure().kind;
    const int64 now_us = core::SystemClock().boot_us();
    if (kind == FailureKind::none) {
        if (logged_ == FailureKind::store)
            ereport(LOG, errmsg("snowflake has reached the registry again"));
    } else if (kind != logged_ || now_us - logged_us_ >= log_interval_us) {
        const bool concerns_held = kind == FailureKind::store || kind == FailureKind::disk;
        ereport(LOG,
                held_.empty() || !concerns_held
                    ? errmsg("snowflake could not claim a worker id")
                    : errmsg("snowflake could not %s its claim on %s",
                             kind == FailureKind::disk ? "save" : "renew", describe(held_).c_str()),
                errdetail("%s", failure().detail.c_str()));
        logged_us_ = now_us;
    }
    logged_ = kind;
}

} // namespace snowflake::pg
