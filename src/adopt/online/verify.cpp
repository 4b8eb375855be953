// The checks that the plan makes on an empty table. Widening changes no value, but an expression
// may give another result for bigint, as a shift or an overloaded function does.
#include "adopt/online/shadow.hpp"

extern "C" {
#include "access/genam.h"
#include "access/nbtree.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
}

namespace snowflake::pg::online {
namespace {

using Slots = std::array<TupleTableSlot *, 2>;

// Whether `test` holds for any row and the one before it, which may be empty. The rows come in the
// order of the index, if there is one. Expressions run as the table's owner.
template <typename Test>
bool has_row(const Shadow &shadow, Oid index, EState *state, const Test &test) {
    const Owner owner(shadow.copy);
    TupleDesc columns = CreateTupleDescCopy(shadow.copy->rd_att);
    Slots rows{MakeSingleTupleTableSlot(columns, &TTSOpsHeapTuple),
               MakeSingleTupleTableSlot(columns, &TTSOpsHeapTuple)};
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    SysScanDesc scan =
        systable_beginscan(shadow.copy, index, index != InvalidOid, snapshot, 0, nullptr);
    bool is_found = false;
    for (HeapTuple row = nullptr; !is_found && (row = systable_getnext(scan)) != nullptr;) {
        CHECK_FOR_INTERRUPTS();
        std::swap(rows[0], rows[1]);
        ExecStoreHeapTuple(heap_copytuple(row), rows[0], true);
        ResetPerTupleExprContext(state);
        MemoryContext outer = MemoryContextSwitchTo(GetPerTupleMemoryContext(state));
        is_found = test(rows);
        MemoryContextSwitchTo(outer);
    }
    systable_endscan(scan);
    UnregisterSnapshot(snapshot);
    owner.leave();
    return is_found;
}

bool breaks_check(const Shadow &shadow, Oid constraint, EState *state) {
    bool is_null = false;
    const Datum tree = SysCacheGetAttr(CONSTROID, SearchSysCacheCopy1(CONSTROID, constraint),
                                       Anum_pg_constraint_conbin, &is_null);
    if (is_null)
        report_change(shadow.table);
    const char *source = TextDatumGetCString(
        DirectFunctionCall2(pg_get_expr, tree, ObjectIdGetDatum(shadow.table->rd_id)));
    // It is read for the wide columns as an index's predicate would be.
    const IndexStmt *parsed =
        read_index(shadow.copy->rd_id, psprintf("CREATE INDEX ON shadow ((0)) WHERE %s", source));
    ExprState *check = nullptr;
    return has_row(shadow, InvalidOid, state, [&](const Slots &rows) {
        if (check == nullptr)
            check = ExecPrepareExpr(reinterpret_cast<Expr *>(parsed->whereClause), state);
        GetPerTupleExprContext(state)->ecxt_scantuple = rows[0];
        return !ExecCheck(check, GetPerTupleExprContext(state));
    });
}

bool has_duplicates(const Shadow &shadow, Oid model, EState *state) {
    Relation real = index_open(model, AccessShareLock);
    const Oid copy = find_part(shadow.table->rd_id, index_part(real));
    if (copy == InvalidOid || real->rd_rel->relam != BTREE_AM_OID)
        report_change(shadow.table);
    Relation index = index_open(copy, AccessShareLock);
    IndexInfo *info = nullptr;
    const bool is_found = has_row(shadow, copy, state, [&](const Slots &rows) {
        if (info == nullptr) {
            MemoryContextSwitchTo(state->es_query_cxt);
            info = BuildIndexInfo(index);
            return false;
        }
        std::array<std::array<Datum, INDEX_MAX_KEYS>, 2> keys{};
        std::array<std::array<bool, INDEX_MAX_KEYS>, 2> nulls{};
        for (const size_t i : {0, 1}) {
            GetPerTupleExprContext(state)->ecxt_scantuple = rows[i];
            FormIndexDatum(info, rows[i], state, keys[i].data(), nulls[i].data());
        }
        for (int i = 0; i < info->ii_NumIndexKeyAttrs; i++)
            if (nulls[0][i] || nulls[1][i] ||
                DatumGetInt32(FunctionCall2Coll(
                    index_getprocinfo(index, static_cast<AttrNumber>(i + 1), BTORDER_PROC),
                    index->rd_indcollation[i], keys[0][i], keys[1][i])) != 0)
                return false;
        return true;
    });
    index_close(index, AccessShareLock);
    index_close(real, AccessShareLock);
    return is_found;
}

} // namespace

// Takes a CHECK of the table, or a unique index.
SQL_FUNCTION(snowflake_verify_shadow) {
    const Shadow shadow = open_shadow(PG_GETARG_OID(0), AccessShareLock);
    const char *name = NameStr(*PG_GETARG_NAME(1));
    const Oid index = get_relname_relid(name, shadow.table->rd_rel->relnamespace);
    const Oid check = get_relation_constraint_oid(shadow.table->rd_id, name, true);
    const bool is_index = PG_GETARG_BOOL(2);
    if (is_index ? !list_member_oid(RelationGetIndexList(shadow.table), index)
                 : check == InvalidOid)
        report_change(shadow.table);
    EState *state = CreateExecutorState();
    if (is_index ? has_duplicates(shadow, index, state) : breaks_check(shadow, check, state))
        ereport(ERROR, errcode(is_index ? ERRCODE_UNIQUE_VIOLATION : ERRCODE_CHECK_VIOLATION),
                errmsg("rows of table \"%s\" would violate \"%s\" once it is widened",
                       RelationGetRelationName(shadow.table), name),
                errhint("Its expression gives another result for bigint. Write it anew."));
    FreeExecutorState(state);
    close_shadow(shadow);
    PG_RETURN_VOID();
}

} // namespace snowflake::pg::online
