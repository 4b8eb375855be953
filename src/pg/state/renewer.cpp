// Keeps the state file's syncs out of the callers' way.
#include "pg/state/renewer.hpp"

#include "core/generator/pace.hpp"
#include "pg/base/compat.hpp"
#include "pg/base/settings.hpp"
#include "pg/state/background.hpp"
#include "pg/state/shared_memory.hpp"
#include "pg/state/slots.hpp"
#include "pg/state/state_file.hpp"

extern "C" {
#include "postmaster/interrupt.h"
#include "storage/latch.h"
#include "tcop/tcopprot.h"
#include "utils/resowner.h"

PGDLLEXPORT void snowflake_renewer_main(Datum argument);
}

namespace snowflake::pg {
namespace {

// A migration or a test that issues once or twice is not worth a process.
constexpr int renewals_before_start = 3;

// How soon the worker looks again at a file that another process is writing.
constexpr int64 retry_ms = 10;

struct Renewer {
    std::atomic<Latch *> latch = nullptr; // set while the worker runs
    // The callers' own renewals that have followed each other closely, and the time of the last.
    std::atomic<int> renewals = 0;
    std::atomic<int64> renewed_us = 0;
};

SharedPart<Renewer> shared("snowflake renewer");

int64 longest_pause_us() {
    return int64{settings.background_renewal_ms} * 1000;
}

bool wake_worker() {
    Latch *latch = shared.unlocked().latch;
    if (latch != nullptr)
        SetLatch(latch);
    return latch != nullptr;
}

// If two callers race here, the second worker exits at once.
void start_worker_if_useful() {
    Renewer &renewer = shared.unlocked();
    const int64 now_us = core::SystemClock().boot_us();
    if (now_us - renewer.renewed_us.exchange(now_us) >= longest_pause_us())
        renewer.renewals = 0;
    if (++renewer.renewals < renewals_before_start)
        return;
    renewer.renewals = 0;
    (void)start_background_worker("snowflake renewer", "snowflake_renewer_main");
}

class Worker {
public:
    // Returns how long to sleep, or nothing if the worker is no longer of use.
    std::optional<int64> renew_all() {
        const core::Policy policy{.margin_ms = margin_for_disk(),
                                  .max_leap_ms = max_clock_leap_ms(),
                                  .needs_grant = uses_registry()};
        std::optional<int64> sleep_ms;
        for (int index = 0; index < slots_in_use(); index++) {
            const auto [worker_id, slot] = slot_at(index);
            const core::Pace::Plan plan = paces_[index].plan(
                *slot, policy, settings.background_renewal_ms, clock_, leap_watch());
            if (!plan.in_use)
                continue;
            // The callers meet the same fault, and report it.
            if (plan.renewal && raise_state_file(worker_id, *slot, *plan.renewal))
                return std::nullopt;
            sleep_ms = std::min<int64>(sleep_ms.value_or(INT_MAX),
                                       plan.renewal ? retry_ms : plan.sleep_ms);
        }
        return sleep_ms;
    }

private:
    core::SystemClock clock_;
    std::array<core::Pace, max_slots> paces_;
};

void run_worker() {
    Latch *none = nullptr;
    if (!shared.unlocked().latch.compare_exchange_strong(none, MyLatch))
        return;
    before_shmem_exit([](int /*code*/, Datum /*argument*/) { shared.unlocked().latch = nullptr; },
                      0);

    const uint32 wait_event = compat::wait_event("SnowflakeRenewerMain");
    Worker worker;
    while (const std::optional<int64> sleep_ms = worker.renew_all()) {
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, *sleep_ms,
                        wait_event);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
        if (ShutdownRequestPending != 0)
            return;
        if (ConfigReloadPending != 0) {
            ConfigReloadPending = 0;
            ProcessConfigFile(PGC_SIGHUP);
        }
    }
}

} // namespace

core::FileError renew_state_file(const core::Generator &generator, const core::Step &step) {
    // The worker goes by the clock, so it is of no help to IDs that count on ahead of it.
    if (!step.urgent && step.id_ms == step.now_ms && wake_worker())
        return {};

    core::Slot &slot = *generator.slot();
    const core::FileError error = raise_state_file(generator.worker_id(), slot, step);
    const bool wrote = slot.file_horizon() == step.horizon;
    if (wrote && !wake_worker())
        start_worker_if_useful();
    return error;
}

} // namespace snowflake::pg

// It connects to no database, so it blocks no DROP DATABASE.
void snowflake_renewer_main(Datum /*argument*/) {
    pqsignal(SIGTERM, SignalHandlerForShutdownRequest);
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    BackgroundWorkerUnblockSignals();
    BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);
    CurrentResourceOwner = ResourceOwnerCreate(nullptr, "snowflake renewer");
    snowflake::pg::run_worker();
}
