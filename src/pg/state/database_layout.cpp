#include "pg/state/database_layout.hpp"

#include "pg/base/internal_schema.hpp"
#include "pg/state/state_rows.hpp"
#include "pg/state/state_table.hpp"

#include <utility>

extern "C" {
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {

const core::Layout *cached_recorded_layout = nullptr;

namespace {

// A first ID records its layout in place, and tells no one. So to find none holds only for the
// statement that looked. Any other change is made through SQL, and the table's triggers announce
// it.
struct Recorded {
    Oid table = InvalidOid;
    TimestampTz statement = 0;
    int count = 0;
    std::array<core::Layout, 2> layouts{};

    bool is_current() const {
        return count > 0 || (statement != 0 && statement == GetCurrentStatementStartTimestamp());
    }
};

Recorded recorded;

void forget(Datum /*argument*/, Oid table) {
    if (table == InvalidOid || table == recorded.table) {
        recorded.table = InvalidOid;
        recorded.statement = recorded.count = 0;
        cached_recorded_layout = nullptr;
    }
}

void watch(Oid table) {
    static bool is_watching = false;
    if (!std::exchange(is_watching, true))
        CacheRegisterRelcacheCallback(forget, 0);
    recorded.table = table;
}

// Null if the table is missing, as it is for a while during pg_upgrade.
Relation open_table(bool wait) {
    if (!OidIsValid(recorded.table))
        watch(get_relname_relid("snowflake_state", extension_schema()));
    const Oid table = recorded.table;
    if (!OidIsValid(table) || (!wait && !ConditionalLockRelationOid(table, AccessShareLock)))
        return nullptr;
    return try_table_open(table, wait ? AccessShareLock : NoLock);
}

// No invalidation is accepted between the scan and the end, so none is lost.
void read_table(bool wait) {
    Recorded found;
    if (Relation table = open_table(wait)) {
        check_state_table(table);
        RowScan scan(table);
        while (const std::optional<StoredRow> row = scan.next())
            if (row->values.layout_recorded && found.count < 2 &&
                (found.count == 0 || row->values.layout != found.layouts[0]))
                found.layouts[found.count++] = row->values.layout;
        found.table = RelationGetRelid(table);
        found.statement = GetCurrentStatementStartTimestamp();
        table_close(table, AccessShareLock);
    }
    recorded = found;
}

} // namespace

const core::Layout &read_recorded_layout(bool wait) {
    if (!recorded.is_current())
        read_table(wait);
    const auto &[one, other] = recorded.layouts;
    if (recorded.count > 1)
        raise_refusal(
            {errcode_layout_changed, "this database has recorded more than one snowflake layout",
             psprintf("It holds IDs of \"%s\" and of \"%s\".", layout_to_cstring(one),
                      layout_to_cstring(other)),
             "Name the layout in each call. Or set snowflake.layout, and have the database's owner "
             "accept it with snowflake_advance()."});
    if (recorded.count == 1)
        cached_recorded_layout = &one;
    return one;
}

void note_state_table_beside(Oid function) {
    if (!OidIsValid(recorded.table))
        watch(state_table_id(function));
}

bool records_other_layout(const core::Layout &layout) {
    if (!recorded.is_current())
        read_table(true);
    return recorded.count > 1 || (recorded.count == 1 && recorded.layouts[0] != layout);
}

} // namespace snowflake::pg
