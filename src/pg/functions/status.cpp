// The row of snowflake_status: what snowflake_nextval() would do now. It never raises an error,
// never waits, and changes nothing.
#include "pg/base/postgres.hpp"

#include "pg/base/layouts.hpp"
#include "pg/base/result_row.hpp"
#include "pg/base/settings.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/issue/alerts.hpp"
#include "pg/issue/explain.hpp"
#include "pg/issue/issue.hpp"
#include "pg/issue/policy.hpp"
#include "pg/issue/worker_id.hpp"
#include "pg/state/slots.hpp"
#include "pg/state/state_file.hpp"
#include "pg/state/state_table.hpp"

extern "C" {
#include "access/xact.h"
#include "access/xlog.h"
#include "utils/builtins.h"
#include "utils/resowner.h"
}

namespace snowflake::pg {
namespace {

struct Status {
    const char *state = "ready";
    const char *detail = nullptr;
    int32 worker_id = unset_worker_id;
    const core::Slot *slot = nullptr; // null until the worker id is first used
    int64 persisted_until_ms = core::no_time;
    int64 registry_until_ms = core::no_time;
    int64 clock_behind_ms = 0;

    void set(const char *new_state, const char *new_detail) {
        state = new_state;
        detail = new_detail;
    }

    void set(const char *new_state, const Refusal &refusal) {
        set(new_state, psprintf("%s: %s. %s", unpack_sql_state(refusal.sqlstate), refusal.message,
                                refusal.detail));
    }
};

void describe_wait_for_registry(Status &status, const core::Layout &layout) {
    const RegistryState registry = registry_state(layout);
    if (registry.failure != nullptr)
        status.set("refusing", *registry.failure);
    else if (registry.asked)
        status.set("waiting", "Calls wait for the registry's answer.");
    else
        status.set("ready", "The next call claims a worker id from the registry.");
}

void describe_grant(Status &status, const core::Layout &layout) {
    if (status.slot != nullptr)
        status.registry_until_ms = status.slot->granted().until_ms;
    const Refusal *failure = registry_state(layout).failure;
    if (failure != nullptr && status.detail == nullptr)
        status.detail = psprintf("IDs flow until registry_until. %s", failure->detail);
}

void describe_forecast(Status &status, const core::Step &step, const Caller &caller) {
    if (step.horizon.clock_ms != core::no_time)
        status.clock_behind_ms = std::max<int64>(step.horizon.clock_ms - step.now_ms, 0);

    if (step.action == core::Action::refuse)
        status.set("refusing", *explain_step(step, status.worker_id, caller));
    else if (step.action == core::Action::await_grant)
        describe_wait_for_registry(status, caller.layout);
    else if (step.action == core::Action::wait && step.reason != core::Reason::sequence_spent)
        status.set("waiting", psprintf("Calls wait until the clock reads %s.",
                                       unix_ms_to_cstring(step.until_ms)));
    else if (const Refusal *failure = last_write_failure(status.worker_id))
        status.set("refusing", *failure);
    else if (step.id_ms > step.now_ms)
        status.set("ready", "The clock is behind, and IDs count on from the last one.");
}

void inspect_worker(Status &status, core::Slot *live, const Caller &caller) {
    const core::FileContents file = read_state_file(status.worker_id);
    status.persisted_until_ms = file.horizon.last_ms;
    if (file.error)
        return status.set("refusing",
                          *explain_file_error(file.error, status.worker_id, caller.layout));

    // Stands in for a slot that the next call would open.
    core::Slot unopened;
    unopened.open(file.horizon);
    if (live != nullptr)
        unopened.grant(live->granted().after_ms, live->granted().until_ms);

    core::Generator generator;
    generator.attach(live == nullptr || live->position().is_sealed() ? unopened : *live,
                     status.worker_id);
    const TableReading table = read_state_table(generator, caller, false);
    if (table.other_layout)
        return status.set("refusing", *explain_layout_change(*table.other_layout, caller.layout));
    if (table.locked)
        status.set("waiting", "Another transaction has locked snowflake_state.");
    generator.learn_table(table.view);

    core::SystemClock clock;
    describe_forecast(
        status, generator.forecast(caller.layout, current_policy(), clock, leap_watch()), caller);
}

void inspect(Status &status, const Caller &caller) {
    const WorkerChoice worker = choose_worker_id(caller.layout);
    core::Slot *slot = find_slot(worker.id);
    status.worker_id = worker.id;
    status.slot = slot;

    if (const Refusal *refusal = check_backend(caller.layout))
        return status.set(RecoveryInProgress() ? "standby" : "refusing", *refusal);
    if (worker.refusal != nullptr)
        return status.set(worker.id == unset_worker_id ? "unconfigured" : "refusing",
                          *worker.refusal);
    if (worker.unclaimed)
        return describe_wait_for_registry(status, caller.layout);
    if (!has_room_for_slot(worker.id))
        return status.set("refusing", *explain_no_free_slot(worker.id));
    inspect_worker(status, slot, caller);
    if (uses_registry())
        describe_grant(status, caller.layout);
}

// An error that we did not foresee, such as an altered table, would stop a call too.
void inspect_catching_errors(Status &status, const Caller &caller) {
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;

    BeginInternalSubTransaction(nullptr);
    MemoryContextSwitchTo(context);
    PG_TRY();
    {
        inspect(status, caller);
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

NullableDatum value(Datum datum) {
    return {datum, false};
}
constexpr NullableDatum null_value{0, true};

NullableDatum text_value(const char *text) {
    return text == nullptr ? null_value : value(CStringGetTextDatum(text));
}

NullableDatum time_value(int64 unix_ms) {
    return unix_ms == core::no_time ? null_value
                                    : value(TimestampTzGetDatum(to_timestamptz(unix_ms)));
}

NullableDatum interval_value(int64 duration_us) {
    auto *interval = static_cast<Interval *>(palloc0(sizeof(Interval)));
    interval->time = duration_us;
    return value(IntervalPGetDatum(interval));
}

Datum form_row(FunctionCallInfo fcinfo, const Status &status, const core::Layout &layout) {
    const core::Slot unused;
    const core::Slot &slot = status.slot != nullptr ? *status.slot : unused;
    const core::Counters &counters = slot.counters;
    const int64 ids_issued = slot.ids_issued();

    const std::array columns{
        text_value(status.state),
        text_value(status.detail),
        status.worker_id == unset_worker_id ? null_value : value(Int32GetDatum(status.worker_id)),
        text_value(worker_source_name()),
        value(layout_to_datum(layout)),
        time_value(layout.last_ms()),
        time_value(ids_issued > 0 ? slot.last_ms() : core::no_time),
        time_value(status.persisted_until_ms),
        time_value(status.registry_until_ms),
        interval_value(status.clock_behind_ms * usecs_per_ms),
        value(Int64GetDatum(ids_issued)),
        value(Int64GetDatum(counters.sequence_waits)),
        value(Int64GetDatum(counters.clock_waits)),
        value(Int64GetDatum(counters.clock_refusals)),
        value(Int64GetDatum(counters.clock_leaps)),
        value(Int64GetDatum(counters.persists)),
        interval_value(counters.persist_us),
    };

    std::array<Datum, columns.size()> values{};
    std::array<bool, columns.size()> nulls{};
    for (size_t i = 0; i < columns.size(); i++) {
        values[i] = columns[i].value;
        nulls[i] = columns[i].isnull;
    }
    return result_row(fcinfo, values, nulls);
}

} // namespace

SQL_FUNCTION(snowflake_read_status) {
    const core::Layout layout = settings.layout;
    // Not on the stack, where a longjmp could undo what the inspection has found.
    auto *status = new (palloc(sizeof(Status))) Status;
    inspect_catching_errors(*status, {layout, false, fcinfo->flinfo->fn_oid});
    return form_row(fcinfo, *status, layout);
}

} // namespace snowflake::pg
