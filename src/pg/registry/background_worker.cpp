// The background worker that talks to the registry's store. It runs the claimants of each claim.
//
// Unlike a backend it may keep objects with destructors: any PostgreSQL error ends the process.
#include "pg/base/postgres.hpp"

#include "core/registry/leapless_clock.hpp"
#include "pg/base/compat.hpp"
#include "pg/base/layouts.hpp"
#include "pg/registry/claims.hpp"
#include "pg/registry/logged_claimant.hpp"
#include "pg/registry/options.hpp"
#include "pg/registry/store_library.hpp"
#include "pg/state/lineage.hpp"
#include "pg/state/slots.hpp"
#include "pg/state/state_file.hpp"

#include <tuple>
#include <utility>

extern "C" {
#include "common/hashfn.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "postmaster/postmaster.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/timestamp.h"

PGDLLEXPORT void snowflake_registry_main(Datum argument);
}

namespace snowflake::pg {
namespace {

constexpr int64 second_us = int64{1000} * 1000;
constexpr int64 longest_release_us = 3 * second_us;
constexpr int64 abandon_after_us = 5 * second_us;
constexpr int64 crowd_out_after_us = second_us; // well within the wait of a call that needs room
constexpr int64 idle_ms = 60'000;

core::SystemClock system_clock;

// A stop breaks off the request in flight, and then waits for the store only this long.
int64 release_deadline_us = 0;

bool is_cancelled() {
    return ShutdownRequestPending != 0 && system_clock.boot_us() > release_deadline_us;
}

uint64_t strong_random() {
    uint64_t number = 0;
    if (!pg_strong_random(&number, sizeof number))
        ereport(FATAL, errcode(ERRCODE_INTERNAL_ERROR),
                errmsg("could not generate a random nonce"));
    return number;
}

// Plain roles may see it in an error, so it has a hash of the data directory and not the path.
std::string owner_name() {
    const uint32 directory = hash_bytes(reinterpret_cast<const unsigned char *>(DataDir),
                                        static_cast<int>(strlen(DataDir)));
    return psprintf("%s:%d#%08x", host_name().data(), PostPortNumber, directory);
}

std::string place_of_state_folder() {
    (void)MakePGDirectory(state_folder_name); // a failure shows when the grant is saved
    return core::place_of(state_folder_name);
}

// If any of these changes, what we hold is no longer what is wanted.
auto settings_behind_claims() {
    return std::tuple{settings.worker_source, settings.worker_id, settings.worker_count,
                      worker_range(), std::string{settings_of(store_kind()).prefix}};
}

// Only the server's own request is pursued while no one waits for it. Any other would keep the
// store busy and its claim in use for ever, and could snatch its id days later, as the holder
// restarts.
bool is_abandoned(const Claim &claim) {
    if (!claim.held.empty() || claim.request == request_for(settings.layout))
        return false;
    const int64 unasked_us = system_clock.boot_us() - claim.asked_us;
    return unasked_us > (has_room_for_claim() ? abandon_after_us : crowd_out_after_us);
}

// The backend that made such a request saw other settings than ours, perhaps with another store. In
// a move between stores each has a range of its own, and ours must not grant the other's ids.
bool has_other_range(const core::IdRequest &request) {
    return !request.fixed && core::clip(worker_range(), request.range.last) != request.range;
}

class RegistryWorker {
public:
    void run() {
        const auto settings_at_start = settings_behind_claims();
        const uint32 wait_event = compat::wait_event("SnowflakeRegistryMain");
        apply_settings();
        while (ShutdownRequestPending == 0) {
            (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, step(),
                            wait_event);
            ResetLatch(MyLatch);
            CHECK_FOR_INTERRUPTS(); // DROP DATABASE waits until every process has called this
            if (ConfigReloadPending == 0)
                continue;
            ConfigReloadPending = 0;
            ProcessConfigFile(PGC_SIGHUP);
            if (settings_behind_claims() != settings_at_start)
                break; // the next call starts a new worker, with the new request
            apply_settings();
        }

        release_deadline_us = system_clock.boot_us() + longest_release_us;
        for (std::optional<LoggedClaimant> &claimant : claimants_)
            if (claimant)
                claimant->release(*store_);
    }

private:
    // The store is opened anew each time, so that a reload also takes in renewed certificates.
    void apply_settings() {
        store_ = open_store(settings_.store, is_cancelled);
        in_own_server_ = false;

        clock_.set_max_leap_ms(max_clock_leap_ms());
        settings_.timing = registry_timing();
        for (std::optional<LoggedClaimant> &claimant : claimants_)
            if (claimant)
                claimant->retime(settings_.timing);
    }

    // Returns how long to sleep.
    int64 step() {
        int64 due_us = system_clock.boot_us() + idle_ms * 1000;
        for (int index = 0; index < max_claims; index++) {
            const Claim claim = read_claim(index);
            std::optional<LoggedClaimant> &claimant = claimants_[index];
            if (!claim.in_use)
                continue;
            if (!claimant)
                claimant.emplace(claim.request, settings_,
                                 core::ClaimantHost{clock_, disk_, strong_random, try_add_slot});
            if (is_abandoned(claim) || has_other_range(claim.request)) {
                claimant->release(*store_);
                claimant.reset();
                drop_claim(index);
                continue;
            }
            const int64 pause_ms = claimant->step(*store_);
            if (!is_cancelled())
                claimant->log_failure();
            notice_own_server();
            post_outcome(index, claimant->held(), claimant->failure(), in_own_server_);
            due_us = std::min<int64_t>(due_us, system_clock.boot_us() + pause_ms * 1000);
        }
        return std::max<int64>((due_us - system_clock.boot_us() + 999) / 1000, 0);
    }

    // We keep no connection to our own server, since it would hold up a smart shutdown for ever.
    void notice_own_server() {
        constexpr int64 epoch_us = (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;
        if (store_->local_server_started_us() != PgStartTime + epoch_us)
            return;
        if (!std::exchange(in_own_server_, true))
            ereport(WARNING, errmsg("the snowflake registry protects nothing"),
                    errdetail("%s", own_server_warning),
                    errhint("Point snowflake.postgres_conninfo at another server."));
        store_ = open_store(settings_.store, is_cancelled);
    }

    core::LeaplessClock clock_{system_clock, leap_watch(), 0};
    core::PosixDisk disk_ = state_folder();
    core::ClaimantSettings settings_{.prefix = settings_of(store_kind()).prefix,
                                     .owner = owner_name(),
                                     .place = place_of_state_folder(),
                                     .store = store_kind()};
    std::unique_ptr<core::RegistryStore> store_;
    bool in_own_server_ = false;
    std::array<std::optional<LoggedClaimant>, max_claims> claimants_;
};

} // namespace
} // namespace snowflake::pg

void snowflake_registry_main(Datum /*argument*/) {
    using namespace snowflake::pg;

    pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGINT, PG_SIG_IGN); // there is no query to cancel
    BackgroundWorkerUnblockSignals();
    if (!uses_registry() || !become_registry_worker(worker_range()))
        return;
    // This names no database. It is what puts us into pg_stat_activity.
    BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);

    std::array<char, 200> failure{};
    try {
        RegistryWorker().run();
        return;
    } catch (const std::exception &error) {
        strlcpy(failure.data(), error.what(), failure.size());
    }
    // The saved grant stays, and our successor resumes it.
    ereport(FATAL, errcode(ERRCODE_INTERNAL_ERROR),
            errmsg("snowflake registry worker failed: %s", failure.data()));
}
