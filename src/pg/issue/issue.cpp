// Issues IDs in this backend, by carrying out the steps that the generator decides on.
#include "pg/issue/issue.hpp"

#include "core/generator/host.hpp"
#include "pg/base/compat.hpp"
#include "pg/base/layouts.hpp"
#include "pg/base/placeholders.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/issue/alerts.hpp"
#include "pg/issue/explain.hpp"
#include "pg/issue/policy.hpp"
#include "pg/issue/worker_id.hpp"
#include "pg/state/copies.hpp"
#include "pg/state/renewer.hpp"
#include "pg/state/slots.hpp"
#include "pg/state/state_file.hpp"
#include "pg/state/state_table.hpp"
#include "pg/state/wal_flush.hpp"

extern "C" {
#include "access/xact.h"
#include "access/xlog.h"
#include "storage/latch.h"
#include "tcop/utility.h"
#include "utils/inval.h"
#include "utils/memutils.h"
}

namespace snowflake::pg {

constinit HotPath hot_path;

namespace {

[[noreturn]] void refuse_call(int32 worker_id, const Refusal &refusal) {
    note_refusal(worker_id, refusal);
    close_hot_path(); // only the slow path logs a refusal's end
    raise_refusal(refusal);
}

void log_leap(const core::Step &step) {
    ereport(LOG,
            errmsg("snowflake saw the clock leap forward by %.3f s",
                   static_cast<double>(step.leap_ms) / 1000),
            errdetail("It now reads %s. If that is wrong, correcting it will look like a rollback.",
                      unix_ms_to_cstring(step.now_ms)),
            errhint("A lower snowflake.max_clock_leap would refuse such leaps."), errhidestmt(true),
            errhidecontext(true));
}

void log_switch(const core::SetAside &set_aside, int32 worker_id) {
    ereport(LOG,
            errmsg("snowflake switched to worker %d because the clock moved backwards", worker_id),
            errdetail("%s", describe_switch(set_aside, worker_id)),
            errhint("Check the clock. If it is wrong now, new IDs carry the wrong time."),
            errhidestmt(true), errhidecontext(true));
}

void attach(core::GeneratorSet &set, const core::WorkerIds &ids) {
    if (const Refusal *refusal = check_room_for_slots(ids))
        raise_refusal(*refusal);
    set.attach(ids, [&](int place) -> core::Slot & {
        core::Slot *slot = try_add_slot(ids[place]);
        if (slot == nullptr) // another backend has just taken the last
            raise_refusal(*explain_no_free_slot(ids[place]));
        return *slot;
    });
}

MemoryContext emptied_step_context() {
    static MemoryContext context = nullptr;
    if (context == nullptr)
        context = AllocSetContextCreate(TopMemoryContext, "snowflake step", ALLOCSET_DEFAULT_SIZES);
    MemoryContextReset(context);
    return context;
}

// One call on the slow path. Whatever ends it without an ID is raised as an error.
class Call final : public core::Host {
public:
    explicit Call(const Caller &caller) : caller_(caller) {}

private:
    core::GeneratorSet *generators() override {
        CHECK_FOR_INTERRUPTS();
        const WorkerChoice choice = choose_worker_ids(caller_.layout);
        if (choice.refusal != nullptr)
            refuse_call(choice.first, *choice.refusal);
        if (choice.ids.empty())
            return nullptr;
        if (const Refusal *refusal = admit_worker_ids(choice.ids, caller_.function))
            refuse_call(choice.first, *refusal);

        core::GeneratorSet &set = hot_path.sets[caller_.names_layout];
        if (set.worker_ids() != choice.ids)
            attach(set, choice.ids);
        return &set;
    }

    // A latch counts in whole milliseconds, and would often sleep through the one that we want.
    void wait_for_sequence(int64_t until_ms) override {
        static uint32 wait_event = 0;
        if (wait_event == 0)
            wait_event = compat::wait_event("SnowflakeSequence");
        pgstat_report_wait_start(wait_event);
        pg_usleep(core::SystemClock::us_until(until_ms));
        pgstat_report_wait_end();
    }

    void wait_for_clock(int64_t duration_ms) override {
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, duration_ms,
                        compat::wait_event("SnowflakeClock"));
        ResetLatch(MyLatch);
        AcceptInvalidationMessages();
    }

    bool wait_for_grant() override {
        if (const Refusal *refusal = registry_wait_.take_turn(caller_.layout))
            refuse_call(choose_worker_ids(caller_.layout).first, *refusal);
        return true;
    }

    bool use_file(core::Generator &generator, const core::Step &step) override {
        if (step.leap_ms > 0)
            log_leap(step);
        const core::FileError error = step.action == core::Action::read_file
                                          ? open_state_file(generator)
                                          : renew_state_file(generator, step);
        if (error)
            refuse_call(generator.worker_id(),
                        *explain_file_error(error, generator.worker_id(), caller_.layout));
        return true;
    }

    bool use_table(core::Generator &generator, const core::Step &step) override {
        // What a scan allocates must not pile up in the caller's context, which may last for the
        // whole query.
        MemoryContext outer = MemoryContextSwitchTo(emptied_step_context());
        const TableReading reading = step.action == core::Action::read_table
                                         ? read_state_table(generator, caller_, step.urgent)
                                         : raise_state_table(generator, caller_, step);
        MemoryContextSwitchTo(outer);

        if (reading.other_layout)
            refuse_call(generator.worker_id(),
                        *explain_layout_change(*reading.other_layout, caller_.layout));
        if (!reading.locked)
            generator.learn_table(reading.view);
        return true;
    }

    void refuse(const core::Generator &generator, const core::Step &step) override {
        refuse_call(generator.worker_id(), *explain_step(step, generator.worker_id(), caller_));
    }

    const Caller &caller_;
    RegistryWait registry_wait_;
};

} // namespace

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

void close_hot_path() {
    for (core::GeneratorSet &set : hot_path.sets)
        set.forget_tables();
}

const Refusal *check_backend(const core::Layout &layout) {
    if (const Refusal *refusal = check_placeholders())
        return refusal;
    return layout.issuable() ? nullptr : explain_not_issuable(layout);
}

void prepare_to_issue() {
    hot_path.clock.expire();
    catch_up_with_state_table();
}

core::Block issue_slowly(const Caller &caller, int64 count) {
    PreventCommandIfParallelMode("snowflake_nextval()");
    if (RecoveryInProgress())
        raise_refusal(*explain_standby());
    if (const Refusal *refusal = check_backend(caller.layout))
        raise_refusal(*refusal);

    Call call(caller);
    core::SystemClock clock;
    hot_path.policy = current_policy();
    const auto [generator, issued] =
        core::issue(call, {caller.layout, count}, hot_path.policy, clock, leap_watch());
    generator->end_hot_path_at(secure_horizon(generator->worker_id(), issued.id_ms));
    if (issued.set_aside)
        log_switch(*issued.set_aside, generator->worker_id());
    note_issuing(generator->worker_id());
    return issued.block;
}

} // namespace snowflake::pg
