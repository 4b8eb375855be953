// One claim's claimants, and what the server log has been told of them. Only the background worker
// may use this, since it has a destructor.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/registry/claimant_group.hpp"

namespace snowflake::pg {

class LoggedClaimant {
public:
    LoggedClaimant(const core::IdRequest &request, const core::ClaimantSettings &claimant_settings,
                   const core::ClaimantHost &host);

    // These two log each id that is claimed, lost or released.
    int64 step(core::RegistryStore &store);
    void release(core::RegistryStore &store);

    // Logs a line when a failure begins or ends, and one a minute while it lasts.
    void log_failure();

    void retime(const core::RegistryTiming &timing) { group_.retime(timing); }
    const core::WorkerIds &held() const { return held_; }
    const core::ClaimFailure &failure() const { return group_.failure(); }

private:
    core::ClaimantGroup group_;
    core::WorkerIds held_;
    core::FailureKind logged_ = core::FailureKind::none;
    int64 logged_us_ = 0;
};

} // namespace snowflake::pg
