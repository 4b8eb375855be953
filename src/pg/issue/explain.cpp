// Puts each reason for refusing an ID into words.
#include "pg/issue/explain.hpp"

#include "pg/base/compat.hpp"
#include "pg/base/layouts.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/issue/policy.hpp"
#include "pg/state/slots.hpp"
#include "pg/state/state_file.hpp"
#include "pg/state/state_table.hpp"

extern "C" {
#include "commands/dbcommands.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

const char *seconds(int64 duration_ms) {
    return psprintf("%.3f s", static_cast<double>(duration_ms) / 1000);
}

// Before 17, ALTER SYSTEM knows a setting only once its library is loaded.
const char *sql_to_configure(const char *name, const char *value) {
    return psprintf(
        "LOAD 'snowflake'; ALTER SYSTEM SET snowflake.%s = %s; SELECT pg_reload_conf();", name,
        quote_literal_cstr(value));
}

// For this database. If the present value is the role's, only one for the role can overrule it.
const char *sql_to_set(const char *name, const char *value) {
    const char *target = psprintf("DATABASE %s", quote_identifier(get_database_name(MyDatabaseId)));
    const GucSource source = compat::find_setting(name)->reset_source;
    if (source == PGC_S_USER || source == PGC_S_DATABASE_USER)
        target =
            psprintf("ROLE %s IN %s",
                     quote_identifier(GetUserNameFromId(GetAuthenticatedUserId(), false)), target);
    return psprintf("ALTER %s SET %s = %s;", target, name, value);
}

// The highest snowflake.worker_id that leaves room for snowflake.worker_count ids.
int64 highest_first_id(const core::Layout &layout) {
    return std::max<int64>(layout.max_worker_id() - (settings.worker_count - 1), 0);
}

const char *sql_to_choose_worker_id(const core::Layout &layout) {
    return sql_to_set("snowflake.worker_id",
                      psprintf("%d", suggest_worker_id(highest_first_id(layout))));
}

const char *hint_at_worker_id(const core::Layout &layout) {
    return psprintf("As a superuser, choose a number from 0 to %lld that no other server uses, and "
                    "connect again. For example:\n%s",
                    static_cast<long long>(highest_first_id(layout)),
                    sql_to_choose_worker_id(layout));
}

const char *hint_at_unused_worker_id(const core::Layout &layout) {
    return psprintf("a superuser can switch to a worker id that has not been used, here or on any "
                    "other server, and connect again. For example:\n%s",
                    sql_to_choose_worker_id(layout));
}

const char *describe_rollback(const core::Step &step, const char *subject) {
    const char *no_spare =
        current_policy().on_rollback == core::OnRollback::switch_worker
            ? " There is no worker id to switch to, since all that snowflake.worker_count "
              "gives this server are ahead of the clock."
            : "";
    return psprintf("The clock reads %s, which is %s behind %s at %s. snowflake.clock_tolerance is "
                    "%s, so this ends by itself when the clock reads %s.%s",
                    unix_ms_to_cstring(step.now_ms), seconds(step.horizon.clock_ms - step.now_ms),
                    subject, unix_ms_to_cstring(step.horizon.clock_ms),
                    seconds(current_policy().tolerance_ms), unix_ms_to_cstring(step.until_ms),
                    no_spare);
}

Refusal behind_last_id(const core::Step &step, int32 worker_id, const Caller &caller) {
    return {errcode_clock_behind,
            "could not issue a snowflake ID because the clock moved backwards",
            describe_rollback(step, psprintf("the last ID of worker %d", worker_id)),
            psprintf("Correct the clock, or wait. If the clock is right, a superuser can let IDs "
                     "continue from the last one:\n%s\nOr %s",
                     sql_to_configure("on_clock_rollback", "continue"),
                     hint_at_unused_worker_id(caller.layout)),
            Scope::worker};
}

// A floor's row may be all that a restored database knows of its layout, so the hint keeps that.
Refusal behind_floor(const core::Step &step, int32 worker_id, const Caller &caller) {
    const char *table = state_table_name(caller.function);
    const int64 tolerated_ms = step.now_ms + current_policy().tolerance_ms;
    const char *other_way = has_common_floor_above(caller.function, tolerated_ms)
                                ? ""
                                : psprintf("\nOr %s", hint_at_unused_worker_id(caller.layout));
    return {
        errcode_clock_behind,
        "could not issue a snowflake ID because the clock is behind this database's last ID",
        describe_rollback(step, psprintf("a floor for worker %d in snowflake_state", worker_id)),
        psprintf(
            "Correct the clock, or wait: on_clock_rollback = continue does not pass such a "
            "floor. If the clock is right and no stored ID is that late, the database's "
            "owner can remove the floor:\n"
            "WITH floors AS (DELETE FROM %s WHERE worker_id IN (%d, %d) AND last_ts > %lld + "
            "lead_ms RETURNING *) INSERT INTO %s (worker_id, last_ts, layout_recorded, layout) "
            "SELECT worker_id, 0, true, layout FROM floors WHERE layout_recorded;%s",
            table, worker_id, every_worker, static_cast<long long>(tolerated_ms), table, other_way),
        Scope::database};
}

Refusal clock_leapt(const core::Step &step) {
    return {errcode_clock_leapt, "could not issue a snowflake ID because the clock leapt forward",
            psprintf("The clock reads %s after a leap of %s. snowflake.max_clock_leap is %s.",
                     unix_ms_to_cstring(step.now_ms), seconds(step.leap_ms),
                     seconds(current_policy().max_leap_ms)),
            psprintf("Correct the clock. If it is right, a superuser can accept the leap, and set "
                     "the limit again after the next ID:\n%s",
                     sql_to_configure("max_clock_leap", "0")),
            Scope::worker};
}

Refusal clock_stalled(const core::Step &step) {
    return {errcode_clock_behind, "could not issue a snowflake ID because the clock stands still",
            psprintf("The clock stays at %s, and the next ID needs it to reach %s.",
                     unix_ms_to_cstring(step.now_ms), unix_ms_to_cstring(step.until_ms)),
            "Let the clock run. A test may move the server's clock, but must not freeze it.",
            Scope::worker};
}

Refusal outside_life(const core::Step &step, const Caller &caller) {
    const core::Layout &layout = caller.layout;
    return {ERRCODE_DATETIME_VALUE_OUT_OF_RANGE,
            psprintf("cannot issue a snowflake ID outside the life of layout \"%s\"",
                     layout_to_cstring(layout)),
            psprintf("The ID's time would be %s, and the layout can issue from %s to %s.",
                     unix_ms_to_cstring(step.id_ms),
                     unix_ms_to_cstring(std::max<int64>(layout.epoch_ms + core::ms_per_hour, 0)),
                     unix_ms_to_cstring(std::min(layout.last_ms(), core::end_of_time_ms))),
            "Correct the clock, or use a layout that covers the present. A layout's first hour "
            "holds no IDs.",
            caller.names_layout ? Scope::caller : Scope::database};
}

} // namespace

const Refusal *explain_no_free_slot(int32 worker_id) {
    return make_refusal(
        {ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
         psprintf("cannot use snowflake worker id %d", worker_id),
         psprintf("This server has used %d worker ids since it started, which is the limit.",
                  max_slots),
         "Use one of those, or restart the server. All databases of a server can share one."});
}

const Refusal *explain_standby() {
    return make_refusal({ERRCODE_READ_ONLY_SQL_TRANSACTION,
                         "cannot issue snowflake IDs on a standby",
                         "The server is in recovery, so it cannot store last_ts.",
                         "Connect to the primary, or promote this server."});
}

const Refusal *explain_unset_worker_id(const core::Layout &layout) {
    return make_refusal({errcode_no_worker_id, "snowflake.worker_id is not set",
                         "It has no default, because two servers with one worker id would issue "
                         "the same IDs.",
                         hint_at_worker_id(layout)});
}

const Refusal *explain_large_worker_id(int32 worker_id, const core::Layout &layout) {
    return make_refusal(
        {errcode_no_worker_id,
         psprintf("snowflake worker id %d is too large for layout \"%s\"", worker_id,
                  layout_to_cstring(layout)),
         psprintf("The layout has %d worker bits, so its highest worker id is %lld.",
                  layout.worker_bits, static_cast<long long>(layout.max_worker_id())),
         hint_at_worker_id(layout)});
}

const Refusal *explain_large_worker_count(int32 first_id, const core::Layout &layout) {
    return make_refusal(
        {errcode_no_worker_id,
         psprintf("snowflake worker ids %d to %lld do not fit layout \"%s\"", first_id,
                  static_cast<long long>(first_id) + settings.worker_count - 1,
                  layout_to_cstring(layout)),
         psprintf("snowflake.worker_count is %d, and the layout's highest worker id is %lld.",
                  settings.worker_count, static_cast<long long>(layout.max_worker_id())),
         "As a superuser, lower snowflake.worker_count or snowflake.worker_id."});
}

const Refusal *explain_short_range(int64 size) {
    return make_refusal(
        {errcode_no_worker_id, "snowflake.worker_range is smaller than snowflake.worker_count",
         psprintf("Of the range's worker ids, %lld fit the layout, and the server needs %d.",
                  static_cast<long long>(size), settings.worker_count),
         "Widen the range or lower the count, and reload."});
}

const Refusal *explain_not_issuable(const core::Layout &layout) {
    const char *message =
        psprintf("cannot issue snowflake IDs with layout \"%s\"", layout_to_cstring(layout));
    if (layout.sequence_bits > core::max_sequence_bits)
        return make_refusal(
            {ERRCODE_INVALID_PARAMETER_VALUE, message,
             psprintf("Its sequence has %d bits. Such IDs can only be read and made.",
                      layout.sequence_bits),
             psprintf("Use a layout with sequence_bits=%d or less.", core::max_sequence_bits)});
    return make_refusal(
        {ERRCODE_INVALID_PARAMETER_VALUE, message,
         psprintf("Its tick is %.10g ms, and its sequence lies %s the worker id. Such IDs can only "
                  "be read and made.",
                  static_cast<double>(layout.tick_us()) / usecs_per_ms,
                  layout.sequence_first ? "above" : "below"),
         "Use a layout with tick_ms=1 and sequence_first=false."});
}

const Refusal *explain_step(const core::Step &step, int32 worker_id, const Caller &caller) {
    switch (step.reason) {
    case core::Reason::behind_last_id:
        return make_refusal(behind_last_id(step, worker_id, caller));
    case core::Reason::behind_floor:
        return make_refusal(behind_floor(step, worker_id, caller));
    case core::Reason::clock_leapt:
        return make_refusal(clock_leapt(step));
    case core::Reason::clock_stalled:
        return make_refusal(clock_stalled(step));
    case core::Reason::outside_life:
        return make_refusal(outside_life(step, caller));
    case core::Reason::worker_too_large:
        return explain_large_worker_id(worker_id, caller.layout);
    case core::Reason::not_issuable:
        return explain_not_issuable(caller.layout);
    case core::Reason::none:
    case core::Reason::sequence_spent:
        break;
    }
    elog(ERROR, "unexpected reason for a refusal: %d", static_cast<int>(step.reason));
}

const Refusal *explain_file_error(const core::FileError &error, int32 worker_id,
                                  const core::Layout &layout) {
    const char *path = state_file_path(worker_id);
    if (error.fault == core::FileFault::io)
        return make_refusal(
            {sqlstate_for_errno(error.disk.error_number),
             psprintf("could not %s file \"%s\": %s", error.disk.operation, path,
                      strerror(error.disk.error_number)),
             psprintf("Worker %d issues no snowflake ID until its last_ts is stored "
                      "in the data directory.",
                      worker_id),
             "Remove the cause. The next call tries again.", Scope::worker});
    if (error.fault == core::FileFault::newer_format)
        return make_refusal({ERRCODE_DATA_CORRUPTED,
                             psprintf("snowflake state file \"%s\" has an unknown format", path),
                             "A later release of the extension wrote it.",
                             "Install that release again.", Scope::worker});
    return make_refusal(
        {ERRCODE_DATA_CORRUPTED, psprintf("snowflake state file \"%s\" is damaged", path),
         psprintf("It has no valid record, so the last ID of worker %d is unknown.", worker_id),
         psprintf("If the clock is right and was never ahead, remove the file from the data "
                  "directory. Otherwise %s",
                  hint_at_unused_worker_id(layout)),
         Scope::worker});
}

const Refusal *explain_layout_change(const core::Layout &recorded, const core::Layout &setting) {
    const char *recorded_text = layout_to_cstring(recorded);
    return make_refusal(
        {errcode_layout_changed,
         "snowflake.layout differs from the layout with which this database has issued IDs",
         psprintf("The setting is \"%s\", and the IDs have \"%s\". New IDs could repeat old ones.",
                  layout_to_cstring(setting), recorded_text),
         psprintf(
             "To accept the new setting, the database's owner calls snowflake_advance() with "
             "the highest existing ID and no layout. Or a superuser sets it back, and connects "
             "again:\n%s",
             sql_to_set("snowflake.layout", quote_literal_cstr(recorded_text))),
         Scope::database});
}

const char *describe_switch(const core::SetAside &set_aside, int32 worker_id) {
    return psprintf("Worker %d is ahead of the clock until %s, so IDs come from worker %d.",
                    set_aside.worker_id, unix_ms_to_cstring(set_aside.floor.last_ms + 1),
                    worker_id);
}

} // namespace snowflake::pg
