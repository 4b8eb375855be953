// The background worker that talks to etcd. It runs one keeper for each claim.
//
// Unlike a backend it may keep objects with destructors: any PostgreSQL error ends the process.
#include "pg/postgres.hpp"

#include "pg/claims.hpp"
#include "pg/compat.hpp"
#include "pg/etcd_library.hpp"
#include "pg/layout_type.hpp"
#include "pg/registry_settings.hpp"
#include "pg/shared_memory.hpp"
#include "pg/state_file.hpp"
#include "pg/worker_id.hpp"

#include <tuple>
#include <utility>

extern "C" {
#include "common/hashfn.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "postmaster/postmaster.h"
#include "storage/fd.h"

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
    return std::tuple{worker_source(), worker_id_setting, worker_range(),
                      std::string{etcd_prefix()}};
}

// Only the server's own want is pursued while no one waits. Any other would load etcd and fill the
// table for good, and snatch its id days later, as the holder restarts.
bool is_abandoned(const Claim &claim) {
    if (claim.held_id != unset_worker_id || claim.want == want_for(layout_setting))
        return false;
    const int64 unasked_us = system_clock.boot_us() - claim.asked_us;
    return unasked_us > (has_room_for_claim() ? abandon_after_us : crowd_out_after_us);
}

// One claim's keeper, and what the log has been told of it.
class LoggedKeeper {
public:
    LoggedKeeper(const core::Want &want, const core::KeeperSettings &settings, core::Disk &disk)
        : keeper_(want, settings, {system_clock, disk, strong_random, try_add_slot}) {}

    int64 step(core::RegistryStore &store, int index) {
        const int64 pause_ms = keeper_.step(store);
        const int32 held_id = keeper_.worker_id().value_or(unset_worker_id);
        if (held_id != held_id_ && held_id_ != unset_worker_id)
            ereport(LOG, errmsg("snowflake lost worker id %d", held_id_),
                    errdetail("Its record in etcd was taken over, changed or deleted."));
        if (held_id != held_id_ && held_id != unset_worker_id)
            ereport(LOG, errmsg("snowflake holds worker id %d", held_id));
        held_id_ = held_id;
        if (!is_cancelled())
            log_trouble();
        post_outcome(index, held_id, keeper_.trouble());
        return pause_ms;
    }

    void release(core::RegistryStore &store) {
        keeper_.release(store);
        if (held_id_ == unset_worker_id)
            return;
        if (keeper_.trouble().obstacle == core::Obstacle::none)
            ereport(LOG, errmsg("snowflake released worker id %d", held_id_));
        else
            ereport(LOG, errmsg("snowflake could not release worker id %d", held_id_),
                    errdetail("%s", keeper_.trouble().detail.c_str()));
    }

    void retime(const core::RegistryTiming &timing) { keeper_.retime(timing); }

private:
    // A line when trouble begins or ends, and one a minute while it lasts.
    void log_trouble() {
        const core::Trouble &trouble = keeper_.trouble();
        const int64 now_us = system_clock.boot_us();
        if (trouble.obstacle == core::Obstacle::none) {
            if (logged_ == core::Obstacle::store)
                ereport(LOG, errmsg("snowflake has reached etcd again"));
        } else if (trouble.obstacle != logged_ || now_us - logged_us_ >= log_interval_us) {
            const char *action = trouble.obstacle == core::Obstacle::disk ? "save" : "renew";
            ereport(
                LOG,
                held_id_ == unset_worker_id
                    ? errmsg("snowflake could not claim a worker id")
                    : errmsg("snowflake could not %s its claim on worker id %d", action, held_id_),
                errdetail("%s", trouble.detail.c_str()));
            logged_us_ = now_us;
        }
        logged_ = trouble.obstacle;
    }

    core::Keeper keeper_;
    int32 held_id_ = unset_worker_id;
    core::Obstacle logged_ = core::Obstacle::none;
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
                break; // the next call starts another of us, and says what it wants now
            apply_settings();
        }

        release_deadline_us = system_clock.boot_us() + longest_release_us;
        for (std::optional<LoggedKeeper> &keeper : keepers_)
            if (keeper)
                keeper->release(*store_);
    }

private:
    // New connections each time, so that a reload also takes in renewed certificates.
    void apply_settings() {
        core::EtcdOptions options = etcd_options();
        options.cancelled = is_cancelled;
        store_ = open_etcd(options);

        if (std::exchange(settings_.timing, registry_timing()) == registry_timing())
            return;
        for (std::optional<LoggedKeeper> &keeper : keepers_)
            if (keeper)
                keeper->retime(settings_.timing);
    }

    // Returns how long to sleep.
    int64 step() {
        int64 due_us = system_clock.boot_us() + idle_ms * 1000;
        for (int index = 0; index < max_claims; index++) {
            const Claim claim = read_claim(index);
            std::optional<LoggedKeeper> &keeper = keepers_[index];
            if (!claim.in_use)
                continue;
            if (!keeper)
                keeper.emplace(claim.want, settings_, disk_);
            if (is_abandoned(claim)) {
                keeper->release(*store_);
                keeper.reset();
                drop_claim(index);
                continue;
            }
            const int64 pause_ms = keeper->step(*store_, index);
            due_us = std::min(due_us, system_clock.boot_us() + pause_ms * 1000);
        }
        return std::max<int64>((due_us - system_clock.boot_us() + 999) / 1000, 0);
    }

    core::PosixDisk disk_ = state_folder();
    core::KeeperSettings settings_{etcd_prefix(), owner_name(), place_of_state_folder()};
    std::unique_ptr<core::RegistryStore> store_;
    std::array<std::optional<LoggedKeeper>, max_claims> keepers_;
};

} // namespace
} // namespace snowflake::pg

void snowflake_registry_main(Datum /*argument*/) {
    using namespace snowflake::pg;

    pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    BackgroundWorkerUnblockSignals();
    if (worker_source() != WorkerSource::etcd || !become_keeper())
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
