// Issues IDs in this backend: the generator decides, and this acts.
#include "pg/issue/issue.hpp"

#include "pg/base/compat.hpp"
#include "pg/base/layouts.hpp"
#include "pg/base/placeholders.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/issue/alerts.hpp"
#include "pg/issue/explain.hpp"
#include "pg/issue/policy.hpp"
#include "pg/issue/worker_id.hpp"
#include "pg/state/slots.hpp"
#include "pg/state/state_file.hpp"
#include "pg/state/state_rows.hpp"
#include "pg/state/state_table.hpp"

extern "C" {
#include "access/xact.h"
#include "access/xlog.h"
#include "storage/latch.h"
#include "tcop/pquery.h"
#include "tcop/utility.h"
#include "utils/inval.h"
#include "utils/memutils.h"
}

namespace snowflake::pg {

constinit std::array<core::Generator, 2> generators;

namespace {

[[noreturn]] void refuse(int32 worker_id, const Refusal &refusal) {
    note_refusal(worker_id, refusal);
    close_hot_path(); // only the slow path logs a refusal's end
    raise_refusal(refusal);
}

// False if the registry has yet to grant a worker id.
bool attach_to_worker(core::Generator &generator, const core::Layout &layout) {
    const WorkerChoice worker = choose_worker_id(layout);
    if (worker.refusal != nullptr)
        refuse(worker.id, *worker.refusal);
    if (worker.unclaimed)
        return false;
    if (generator.slot() != nullptr && generator.worker_id() == worker.id)
        return true;
    core::Slot *slot = try_add_slot(worker.id);
    if (slot == nullptr)
        raise_refusal(*explain_no_free_slot(worker.id));
    generator.attach(*slot, worker.id);
    return true;
}

void wait_for_registry(RegistryWait &wait, const core::Layout &layout) {
    if (const Refusal *refusal = wait.take_turn(layout))
        refuse(choose_worker_id(layout).id, *refusal);
}

// A latch counts in whole milliseconds, and would often sleep through the one that we want.
void wait_for_sequence(int64 until_ms) {
    static uint32 wait_event = 0;
    if (wait_event == 0)
        wait_event = compat::wait_event("SnowflakeSequence");
    pgstat_report_wait_start(wait_event);
    pg_usleep(std::clamp<int64>(core::SystemClock::us_until(until_ms), 0, usecs_per_ms));
    pgstat_report_wait_end();
}

// In slices, since the clock may be corrected or a floor removed while we sleep.
void wait_for_clock(int64 duration_ms) {
    constexpr int64 slice_ms = 50;
    (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                    std::min(duration_ms, slice_ms), compat::wait_event("SnowflakeClock"));
    ResetLatch(MyLatch);
    AcceptInvalidationMessages();
}

void log_leap(const core::Step &step) {
    ereport(LOG,
            errmsg("snowflake saw the clock leap forward by %.3f s",
                   static_cast<double>(step.leap_ms) / 1000),
            errdetail("It now reads %s. If that is wrong, correcting it will look like a rollback.",
                      unix_ms_to_cstring(step.now_ms)),
            errhint("snowflake.max_clock_leap refuses such leaps."), errhidestmt(true),
            errhidecontext(true));
}

const Refusal *learn(core::Generator &generator, const TableReading &reading,
                     const Caller &caller) {
    if (reading.other_layout) {
        generator.forget_table();
        return explain_layout_change(*reading.other_layout, caller.layout);
    }
    if (!reading.locked)
        generator.learn_table(reading.view);
    return nullptr;
}

// Null if the generator should be asked again.
const Refusal *carry_out(const core::Step &step, core::Generator &generator, const Caller &caller) {
    const auto check = [&](const core::FileError &error) {
        return error ? explain_file_error(error, generator.worker_id(), caller.layout) : nullptr;
    };

    switch (step.action) {
    case core::Action::wait:
        if (step.reason == core::Reason::sequence_spent)
            wait_for_sequence(step.until_ms);
        else
            wait_for_clock(step.until_ms - step.now_ms);
        return nullptr;
    case core::Action::refuse:
        return explain_step(step, generator.worker_id(), caller);
    case core::Action::read_file:
        return check(open_state_file(generator));
    case core::Action::write_file:
        if (step.leap_ms > 0)
            log_leap(step);
        return check(raise_state_file(generator, step));
    case core::Action::read_table:
        return learn(generator, read_state_table(generator, caller, step.urgent), caller);
    case core::Action::write_table:
        return learn(generator, raise_state_table(generator, caller, step), caller);
    case core::Action::await_grant:
    case core::Action::issue:
        break;
    }
    elog(ERROR, "unexpected action of the generator: %d", static_cast<int>(step.action));
}

// What a step allocates must not pile up in the caller's context, which may last for the query.
MemoryContext step_context() {
    static MemoryContext context = nullptr;
    if (context == nullptr)
        context = AllocSetContextCreate(TopMemoryContext, "snowflake step", ALLOCSET_DEFAULT_SIZES);
    return context;
}

void take_step(const core::Step &step, core::Generator &generator, const Caller &caller) {
    MemoryContext outer = MemoryContextSwitchTo(step_context());
    MemoryContextReset(step_context());
    if (const Refusal *refusal = carry_out(step, generator, caller))
        refuse(generator.worker_id(), *refusal);
    MemoryContextSwitchTo(outer);
}

// A client may keep an ID over a crash, and store it afterwards. So the table's horizon must be on
// disk before the ID leaves. An INSERT is spared that sync: its rows follow the horizon in the WAL.
void secure_table_horizon() {
    if (ActivePortal == nullptr || ActivePortal->commandTag != CMDTAG_INSERT)
        flush_rows();
}

// Once a connection, unless it then uses a layout that ends sooner still.
void warn_of_layout_end(const core::Layout &layout) {
    constexpr int64 five_years_ms = int64{1826} * SECS_PER_DAY * 1000;
    static int64 warned_of_ms = INT64_MAX;

    const int64 left_ms = layout.last_ms() - floor_unix_ms(GetCurrentStatementStartTimestamp());
    if (left_ms < 0 || left_ms >= five_years_ms || layout.last_ms() >= warned_of_ms)
        return;
    warned_of_ms = layout.last_ms();
    ereport(
        WARNING, errcode(ERRCODE_WARNING),
        errmsg("snowflake layout \"%s\" has less than five years left", layout_to_cstring(layout)),
        errdetail("It ends at %s, and no ID can be issued with it after that.",
                  unix_ms_to_cstring(layout.last_ms())),
        errhint("Plan the move to a layout that ends later."));
}

} // namespace

void close_hot_path() {
    for (core::Generator &generator : generators)
        generator.forget_table();
}

const Refusal *check_backend(const core::Layout &layout) {
    if (RecoveryInProgress())
        return explain_standby();
    if (const Refusal *refusal = check_placeholders())
        return refusal;
    return layout.issuable() ? nullptr : explain_not_issuable(layout);
}

void prepare_to_issue(const core::Layout &layout) {
    // A statement in an open transaction may take no new lock, and so would not hear of a floor
    // that was committed before it began.
    AcceptInvalidationMessages();
    secure_table_horizon();
    warn_of_layout_end(layout);
}

core::Block issue_slowly(const Caller &caller, int64 count) {
    PreventCommandIfParallelMode("snowflake_nextval()");
    if (const Refusal *refusal = check_backend(caller.layout))
        raise_refusal(*refusal);

    core::Generator &generator = generators[caller.names_layout];
    const core::Policy policy = current_policy();
    core::SystemClock clock;
    RegistryWait registry_wait;
    for (core::Attempt attempt{caller.layout, count};;) {
        CHECK_FOR_INTERRUPTS();
        if (!attach_to_worker(generator, caller.layout)) {
            wait_for_registry(registry_wait, caller.layout);
            continue;
        }
        const core::Step step = generator.decide(attempt, policy, clock, leap_watch());
        if (step.action == core::Action::issue) {
            secure_table_horizon();
            note_issuing(generator.worker_id());
            return step.block;
        }
        if (step.action == core::Action::await_grant)
            wait_for_registry(registry_wait, caller.layout);
        else
            take_step(step, generator, caller);
    }
}

} // namespace snowflake::pg
