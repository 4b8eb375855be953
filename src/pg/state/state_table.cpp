// What the table snowflake_state means to the generator.
#include "pg/state/state_table.hpp"

#include "pg/base/changes.hpp"
#include "pg/state/folding.hpp"
#include "pg/state/renewal_lock.hpp"
#include "pg/state/shared_memory.hpp"
#include "pg/state/state_rows.hpp"
#include "pg/state/wal_flush.hpp"

extern "C" {
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_authid_d.h"
#include "commands/trigger.h"
#include "replication/logicalworker.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
}

namespace snowflake::pg {
namespace {

constexpr const char *table_name = "snowflake_state";

// The table that this backend's generators last read.
Oid watched_table = InvalidOid;
// Whether its triggers tell us of every change.
bool triggers_fire = true;

uint64 own_changes = 0;

void forget_table() {
    forget_table_horizons();
    announce_change();
}

// ENABLE TRIGGER ALL, as Rails and pg_restore run it, leaves both silent in the replica role.
bool has_working_triggers(Relation table) {
    const auto fires = [&](std::string_view name, char mode) {
        const TriggerDesc *all = table->trigdesc;
        return all != nullptr &&
               std::any_of(
                   all->triggers, all->triggers + all->numtriggers, [&](const Trigger &one) {
                       return one.tgname == name &&
                              (one.tgenabled == mode || one.tgenabled == TRIGGER_FIRES_ALWAYS);
                   });
    };
    return fires("snowflake_state_changed", TRIGGER_FIRES_ALWAYS) &&
           fires("snowflake_state_streamed", TRIGGER_FIRES_ON_REPLICA);
}

// No invalidation is accepted between the scan of a table opened here and its closing. So a change
// that the scan missed reaches the generator after the scan's result does.
Relation open_table(Oid function, bool wait) {
    const Oid table_id = state_table_id(function);
    if (OidIsValid(table_id) && !wait && !ConditionalLockRelationOid(table_id, AccessShareLock))
        return nullptr;

    Relation table =
        OidIsValid(table_id) ? try_table_open(table_id, wait ? AccessShareLock : NoLock) : nullptr;
    if (table == nullptr)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("table \"%s\" does not exist", table_name),
                errdetail("It must be in the schema of the extension \"snowflake\"."));
    check_state_table(table);
    watched_table = table_id;
    triggers_fire = has_working_triggers(table);
    return table;
}

// At once: a long transaction must not hold up VACUUM FULL, and with it every other renewal.
void close_table(Relation table) {
    table_close(table, AccessShareLock);
}

// Visits no row if it would have to wait for the table, and may not.
template <typename Visitor>
void for_each_row(Oid function, bool wait, Visitor visit) {
    Relation table = open_table(function, wait);
    if (table == nullptr)
        return;
    RowScan scan(table);
    while (const std::optional<StoredRow> row = scan.next())
        visit(row->values);
    fold_if_bloated(table);
    close_table(table);
}

using Survey = core::TableSurvey<ItemPointerData>;

core::TableUser user_of(const core::Generator &generator, const Caller &caller) {
    return {generator.worker_id(), server_run_id(),
            caller.names_layout ? std::nullopt : std::optional(caller.layout)};
}

Survey survey_table(Relation table, const core::TableUser &user, const core::Slot &slot) {
    Survey survey;
    RowScan scan(table);
    while (const std::optional<StoredRow> row = scan.next())
        survey.add(*row, user, slot);
    note_table_horizon(user.worker_id, survey.view.horizon_ms);
    return survey;
}

// Returns false if the row changed under us. The generator will then ask again.
bool write_row(Relation table, const std::optional<StoredRow> &old, const StateRow &row) {
    if (old)
        return overwrite_row(table, *old, row);
    insert_row(table, row);
    return true;
}

// Sees to it that a renewal reaches the disk and the standbys, with as few syncs as may be.
void follow_up_renewal(bool urgent) {
    // With a transaction id, the commit syncs the WAL and waits for a synchronous standby. A
    // renewal ahead of need takes none: it has time to get there before an ID depends on it.
    if (urgent)
        GetTopTransactionId();
    // If the commit is about to come, a sync by the WAL writer would only be in its way.
    if (!urgent || IsTransactionBlock())
        XLogSetAsyncXactLSN(end_of_rows_in_wal());
}

} // namespace

void watch_state_table() {
    CacheRegisterRelcacheCallback(
        [](Datum /*argument*/, Oid table_id) {
            if (table_id == InvalidOid || table_id == watched_table)
                forget_table();
        },
        0);
}

// A statement in an open transaction may take no new lock, and so would not hear of a floor that
// was committed before it began.
void catch_up_with_state_table() {
    AcceptInvalidationMessages();
    if (!triggers_fire)
        forget_table();
}

uint64 own_changes_to_state_table() {
    return own_changes;
}

Oid state_table_id(Oid function) {
    return get_relname_relid(table_name, get_func_namespace(function));
}

const char *state_table_name(Oid function) {
    return quote_qualified_identifier(get_namespace_name(get_func_namespace(function)), table_name);
}

bool has_common_floor_above(Oid function, int64 unix_ms) {
    bool found = false;
    for_each_row(function, false, [&](const StateRow &row) {
        found |= row.worker_id == every_worker && row.last_ms > unix_ms;
    });
    return found;
}

bool records_only_layout(Oid function, const core::Layout &layout) {
    bool records_this = false;
    bool records_other = false;
    for_each_row(function, true, [&](const StateRow &row) {
        records_this |= row.layout_recorded && row.layout == layout;
        records_other |= row.layout_recorded && row.layout != layout;
    });
    return records_this && !records_other;
}

TableReading read_state_table(const core::Generator &generator, const Caller &caller, bool wait) {
    Relation table = open_table(caller.function, wait);
    if (table == nullptr)
        return {.locked = true};
    const Survey survey = survey_table(table, user_of(generator, caller), *generator.slot());
    fold_if_bloated(table);
    close_table(table);
    return {.view = survey.view, .other_layout = survey.other_layout};
}

// The table's lock comes first. Whoever holds the renewal lock then waits for no transaction.
TableReading raise_state_table(const core::Generator &generator, const Caller &caller,
                               const core::Step &step) {
    const core::TableUser user = user_of(generator, caller);
    Relation table = open_table(caller.function, step.urgent);
    if (table == nullptr)
        return {.locked = true};

    Survey survey;
    bool raised = false;
    const bool got_lock = RenewalLock::of_rows(user.worker_id).hold(step.urgent, [&] {
        survey = survey_table(table, user, *generator.slot());
        raised = !survey.other_layout && generator.may_raise(survey.view, step.horizon) &&
                 write_row(table, survey.row_to_raise, survey.raised(user, step.horizon));
    });
    close_table(table);

    if (raised) {
        survey.view.horizon_ms = step.horizon.last_ms;
        note_table_horizon(user.worker_id, step.horizon.last_ms);
        follow_up_renewal(step.urgent);
    }
    return {.locked = !got_lock, .view = survey.view, .other_layout = survey.other_layout};
}

// Fires after each change to the table through SQL or logical replication.
SQL_FUNCTION(snowflake_state_changed) {
    if (!CALLED_AS_TRIGGER(fcinfo))
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function \"snowflake_state_changed\" must be called as a trigger"));

    // Privileges alone would be widened by a routine GRANT ALL ON ALL TABLES IN SCHEMA.
    if (!has_privs_of_role(GetUserId(), ROLE_PG_DATABASE_OWNER))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for table %s", table_name),
                errdetail("Only the database's owner can add or remove its rows."),
                IsLogicalWorker() ? errhint("Give the subscription to the database's owner.") : 0);

    own_changes++;
    CacheInvalidateRelcache(reinterpret_cast<TriggerData *>(fcinfo->context)->tg_relation);
    return null_pointer_datum;
}

} // namespace snowflake::pg
