// The background worker that talks to etcd. It runs one claimant for each claim.
//
// Unlike a backend it may keep objects with destructors: any PostgreSQL error ends the process.
#include "pg/base/postgres.hpp"

#include "pg/base/compat.hpp"
#include "pg/base/layouts.hpp"
#include "pg/registry/claims.hpp"
#include "pg/registry/etcd_library.hpp"
#include "pg/registry/options.hpp"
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

PGDLLEXPORT void snowflake_registry_main(Datum argument);
}

namespace snowflake::pg {
namespace {

constexpr int64 second_us = int64{1000} * 1000;
constexpr int64 longest_release_us = 3 * second_us;
constexpr int64 abandon_after_us = 5 * second_us;
constexpr int64 crowd_out_after_us = second_us; // well within the wait of a call that needs room
constexpr int64 log_interval_us = 60 * second_us;
constexpr int64 idle_ms = 60'000;

core::SystemClock system_clock;

// A stop breaks off the request in flight, and then waits for etcd only this long.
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
    return std::tuple{settings.worker_source, settings.worker_id, worker_range(),
                      std::string{settings.etcd_prefix}};
}

// Only the server's own request is pursued while no one waits for it. Any other would keep the
// store busy and its claim in use for ever, and could snatch its id days later, as the holder
// restarts.
bool is_abandoned(const Claim &claim) {
    if (claim.held_id != unset_worker_id || claim.request == request_for(settings.layout))
        return false;
    const int64 unasked_us = system_clock.boot_us() - claim.asked_us;
    return unasked_us > (has_room_for_claim() ? abandon_after_us : crowd_out_after_us);
}

// One claim's claimant, and what the log has been told of it.
class LoggedClaimant {
public:
    LoggedClaimant(const core::IdRequest &request, const core::ClaimantSettings &settings,
                   core::Disk &disk)
        : claimant_(request, settings, {system_clock, disk, strong_random, try_add_slot}) {}

    int64 step(core::RegistryStore &store, int index) {
        const int64 pause_ms = claimant_.step(store);
        const int32 held_id = claimant_.worker_id().value_or(unset_worker_id);
        if (held_id != held_id_ && held_id_ != unset_worker_id)
            ereport(LOG, errmsg("snowflake lost worker id %d", held_id_),
                    errdetail("Its record in etcd was taken over, changed or deleted."));
        if (held_id != held_id_ && held_id != unset_worker_id)
            ereport(LOG, errmsg("snowflake holds worker id %d", held_id));
        held_id_ = held_id;
        if (!is_cancelled())
            log_failure();
        post_outcome(index, held_id, claimant_.failure());
        return pause_ms;
    }

    void release(core::RegistryStore &store) {
        claimant_.release(store);
        if (held_id_ == unset_worker_id)
            return;
        if (claimant_.failure().kind == core::FailureKind::none)
            ereport(LOG, errmsg("snowflake released worker id %d", held_id_));
        else
            ereport(LOG, errmsg("snowflake could not release worker id %d", held_id_),
                    errdetail("%s", claimant_.failure().detail.c_str()));
    }

    void retime(const core::RegistryTiming &timing) { claimant_.retime(timing); }

private:
    // Logs a line when a failure begins or ends, and one a minute while it lasts.
    void log_failure() {
        const core::ClaimFailure &failure = claimant_.failure();
        const int64 now_us = system_clock.boot_us();
        if (failure.kind == core::FailureKind::none) {
            if (logged_ == core::FailureKind::store)
                ereport(LOG, errmsg("snowflake has reached etcd again"));
        } else if (failure.kind != logged_ || now_us - logged_us_ >= log_interval_us) {
            const char *action = failure.kind == core::FailureKind::disk ? "save" : "renew";
            ereport(
                LOG,
                held_id_ == unset_worker_id
                    ? errmsg("snowflake could not claim a worker id")
                    : errmsg("snowflake could not %s its claim on worker id %d", action, held_id_),
                errdetail("%s", failure.detail.c_str()));
            logged_us_ = now_us;
        }
        logged_ = failure.kind;
    }

    core::Claimant claimant_;
    int32 held_id_ = unset_worker_id;
    core::FailureKind logged_ = core::FailureKind::none;
    int64 logged_us_ = 0;
};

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
        core::EtcdOptions options = etcd_options();
        options.cancelled = is_cancelled;
        store_ = open_etcd(options);

        if (std::exchange(settings_.timing, registry_timing()) == registry_timing())
            return;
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
                claimant.emplace(claim.request, settings_, disk_);
            if (is_abandoned(claim)) {
                claimant->release(*store_);
                claimant.reset();
                drop_claim(index);
                continue;
            }
            const int64 pause_ms = claimant->step(*store_, index);
            due_us = std::min(due_us, system_clock.boot_us() + pause_ms * 1000);
        }
        return std::max<int64>((due_us - system_clock.boot_us() + 999) / 1000, 0);
    }

    core::PosixDisk disk_ = state_folder();
    core::ClaimantSettings settings_{settings.etcd_prefix, owner_name(), place_of_state_folder()};
    std::unique_ptr<core::RegistryStore> store_;
    std::array<std::optional<LoggedClaimant>, max_claims> claimants_;
};

} // namespace
} // namespace snowflake::pg

void snowflake_registry_main(Datum /*argument*/) {
    using namespace snowflake::pg;

    pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    BackgroundWorkerUnblockSignals();
    if (!uses_registry() || !become_registry_worker())
        return;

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
