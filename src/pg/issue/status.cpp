// Finds out what snowflake_nextval() would meet now.
#include "pg/issue/status.hpp"

#include "pg/base/timestamps.hpp"
#include "pg/issue/alerts.hpp"
#include "pg/issue/explain.hpp"
#include "pg/issue/issue.hpp"
#include "pg/issue/policy.hpp"
#include "pg/issue/worker_id.hpp"
#include "pg/state/copies.hpp"
#include "pg/state/database_layout.hpp"
#include "pg/state/renewal_lock.hpp"
#include "pg/state/slots.hpp"
#include "pg/state/state_file.hpp"
#include "pg/state/state_table.hpp"
#include "pg/state/wal_flush.hpp"

extern "C" {
#include "access/xact.h"
#include "access/xlog.h"
#include "utils/resowner.h"
}

namespace snowflake::pg {
namespace {

// Tells a hang from the ordinary moment in which a call would wait, by watching for up to 0.1 s.
template <typename Condition>
bool persists(const Condition &condition) {
    constexpr int looks = 100;
    for (int look = 0; look < looks; look++) {
        if (!condition())
            return false;
        CHECK_FOR_INTERRUPTS();
        pg_usleep(usecs_per_ms);
    }
    return true;
}

bool clock_stands_still(const core::Step &step) {
    return persists([&] { return core::SystemClock().wall_ms() == step.now_ms; });
}

bool renewal_hangs(core::Action action, int32 worker_id) {
    RenewalLock lock = action == core::Action::write_file ? RenewalLock::of_file(worker_id)
                                                          : RenewalLock::of_rows(worker_id);
    return persists([&] { return !lock.hold(false, [] {}); });
}

void describe_wait_for_registry(Status &status, const core::Layout &layout) {
    const RegistryState registry = registry_state(layout);
    if (registry.failure != nullptr)
        status.set("refusing", *registry.failure);
    else if (registry.asked)
        status.set("waiting", "Calls wait for the registry's answer.");
    else
        status.set("ready", "The next call claims a worker id from the registry.");
}

// An id that was used has a slot, but one that has just been granted may not have it yet.
void describe_grant(Status &status, const core::Layout &layout) {
    std::optional<int64> until_ms;
    for (const core::Slot *slot : status.slots)
        if (slot != nullptr)
            until_ms = std::min<int64>(until_ms.value_or(INT64_MAX), slot->granted().until_ms);
    status.registry_until_ms = until_ms.value_or(core::no_time);

    const RegistryState registry = registry_state(layout);
    // Where the grant has run out, the failure is the reason for refusing, and has been told.
    if (registry.failure != nullptr &&
        (status.detail == nullptr || strstr(status.detail, registry.failure->detail) == nullptr))
        status.add_detail(psprintf("%s %s",
                                   strcmp(status.state, "ready") == 0
                                       ? "IDs flow until registry_until."
                                       : "The grant ends at registry_until.",
                                   registry.failure->detail));
    status.add_detail(registry.warning);
}

void describe_forecast(Status &status, core::Step step, int32 worker_id, const Caller &caller) {
    const core::Horizon &ahead = step.set_aside ? step.set_aside->floor : step.horizon;
    if (ahead.clock_ms != core::no_time)
        status.clock_behind_ms = std::max<int64>(ahead.clock_ms - step.now_ms, 0);
    if (step.set_aside)
        status.worker_id = worker_id;
    if (step.action == core::Action::wait && clock_stands_still(step))
        step = step.turned_into(core::Action::refuse, core::Reason::clock_stalled);
    const bool writes =
        step.action == core::Action::write_file || step.action == core::Action::write_table;

    if (step.action == core::Action::refuse)
        status.set("refusing", *explain_step(step, worker_id, caller));
    else if (step.action == core::Action::await_grant)
        describe_wait_for_registry(status, caller.layout);
    else if (step.action == core::Action::wait && step.is_behind())
        status.set("waiting", psprintf("Calls wait until the clock reads %s.",
                                       unix_ms_to_cstring(step.until_ms)));
    else if (writes && renewal_hangs(step.action, worker_id))
        status.set("waiting", psprintf("Calls wait for another process, which is storing the "
                                       "last_ts of worker %d. The disk is slow, or hangs.",
                                       worker_id));
    else if (const Refusal *failure = last_write_failure(worker_id))
        status.set("refusing", *failure);
    else if (persists(rows_are_being_flushed))
        status.set("waiting", "Calls wait for a sync of the WAL. The disk is slow, or hangs.");
    else if (step.id_ms > step.now_ms)
        status.set("ready", "The clock is behind, and IDs count on from the last one.");
    else if (step.set_aside && status.detail == nullptr)
        status.set("ready", describe_switch(*step.set_aside, worker_id));
}

// Stands in for a slot that the next call would open.
struct StandIn {
    core::Slot slot;
    core::FileError error;
};

void open_stand_ins(Status &status, std::span<StandIn> stand_ins) {
    for (int place = 0; place < status.worker_ids.size(); place++) {
        const core::FileContents file = read_state_file(status.worker_ids[place]);
        status.persisted_until_ms =
            std::max<int64>(status.persisted_until_ms, file.horizon.last_ms);
        auto &[slot, error] = stand_ins[place];
        error = file.error;
        slot.open(file.horizon);
        if (const core::Slot *live = status.slots[place])
            slot.grant(live->granted().after_ms, live->granted().until_ms);
    }
}

// A call reads the files in the order of their ids, and stops at the id that can issue.
void describe_files(Status &status, std::span<const StandIn> stand_ins, core::GeneratorSet &set,
                    int chosen, const core::Layout &layout) {
    for (const core::Generator &generator : set.generators()) {
        const int place = generator.place();
        const auto &[slot, error] = stand_ins[place];
        if (!error)
            continue;
        const Refusal &refusal = *explain_file_error(error, generator.worker_id(), layout);
        if (place == chosen || (place < chosen && generator.slot() == &slot))
            return status.set("refusing", refusal);
        status.add_detail(psprintf("A call that needs worker %d will get %s", generator.worker_id(),
                                   Status::in_words(refusal)));
    }
}

void inspect_workers(Status &status, const Caller &caller) {
    std::array<StandIn, core::max_worker_count> stand_ins;
    open_stand_ins(status, stand_ins);

    core::GeneratorSet set;
    set.attach(status.worker_ids, [&](int place) -> core::Slot & {
        core::Slot *live = status.slots[place];
        return live == nullptr || live->position().is_sealed() ? stand_ins[place].slot : *live;
    });
    for (core::Generator &generator : set.generators()) {
        const TableReading table = read_state_table(generator, caller, false);
        if (table.other_layout)
            return status.set("refusing",
                              *explain_layout_change(*table.other_layout, caller.layout));
        if (table.locked)
            status.set("waiting", "Another transaction has locked snowflake_state.");
        generator.learn_table(table.view);
    }

    core::SystemClock clock;
    const core::Decision forecast =
        set.forecast(caller.layout, current_policy(), clock, leap_watch());
    describe_forecast(status, forecast.step, forecast.generator->worker_id(), caller);
    describe_files(status, stand_ins, set, forecast.generator->place(), caller.layout);
}

void inspect_primary(Status &status, const Caller &caller) {
    const WorkerChoice choice = choose_worker_ids(caller.layout);
    status.worker_id = choice.first;
    status.worker_ids = choice.ids;
    status.slots[0] = find_slot(choice.first); // its counters show even while it cannot be used
    for (int place = 1; place < choice.ids.size(); place++)
        status.slots[place] = find_slot(choice.ids[place]);

    if (const Refusal *refusal = check_backend(caller.layout))
        return status.set("refusing", *refusal);
    if (choice.refusal != nullptr)
        return status.set(choice.first == unset_worker_id ? "unconfigured" : "refusing",
                          *choice.refusal);
    if (choice.ids.empty())
        return describe_wait_for_registry(status, caller.layout);
    const CopyForecast copy = forecast_copy(choice.ids, caller.function);
    if (copy.refusal != nullptr)
        return status.set("refusing", *copy.refusal);
    if (copy.needs_file && renewal_hangs(core::Action::write_file, unset_worker_id))
        return status.set("waiting", "Calls wait for another process, which is noting its worker "
                                     "ids. The disk is slow, or hangs.");
    if (const Refusal *refusal = check_room_for_slots(choice.ids))
        return status.set("refusing", *refusal);
    inspect_workers(status, caller);
    if (uses_registry())
        describe_grant(status, caller.layout);
    status.add_detail(copy.warning);
}

// An error that we did not foresee, such as an altered table, would stop a call too.
void inspect_catching_errors(Status &status, Oid nextval) {
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;

    BeginInternalSubTransaction(nullptr);
    MemoryContextSwitchTo(context);
    PG_TRY();
    {
        status.layout = database_layout(false);
        inspect_primary(status, {status.layout, false, nextval});
        ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        ErrorData *error = CopyErrorData();
        FlushErrorState();
        RollbackAndReleaseCurrentSubTransaction();
        MemoryContextSwitchTo(context);
        CurrentResourceOwner = owner;
        if (error->sqlerrcode == ERRCODE_QUERY_CANCELED)
            ReThrowError(error);
        status.set("refusing", Refusal{error->sqlerrcode, error->message,
                                       error->detail != nullptr ? error->detail : "", nullptr});
    }
    PG_END_TRY();
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
}

} // namespace

void inspect(Status &status, Oid nextval) {
    inspect_catching_errors(status, nextval);
    if (!RecoveryInProgress())
        return;
    const char *if_promoted = status.detail;
    const char *state = status.state;
    status.set("standby", *explain_standby());
    status.add_detail(psprintf("If it were promoted now, its state would be \"%s\".", state));
    status.add_detail(if_promoted);
    // Its primary's floor is always a little ahead, which is no fault of the clock.
    status.clock_behind_ms = 0;
    status.persisted_until_ms = core::no_time;
}

} // namespace snowflake::pg
