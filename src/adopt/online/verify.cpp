// The checks that the plan makes on an empty table. Widening changes no value, but an expression
// may give another result for bigint, as a shift or an overloaded function does.
#include "adopt/online/shadow.hpp"

extern "C" {
#include "access/genam.h"
#include "access/nbtree.h"
#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
}

namespace snowflake::pg::online {
namespace {

using Slots = std::array<TupleTableSlot *, 2>;

// Whether an expression gives a bigint to a function that may treat it otherwise than an integer of
// the same value. The server's own operators do not, but for the shifts.
bool may_differ(Node *node, void *context) {
    static constexpr std::array<Oid, 9> alike{F_NUM_NULLS,     F_NUM_NONNULLS, F_ABS_INT8,
                                              F_MOD_INT8_INT8, F_INT4_INT8,    F_NUMERIC_INT8,
                                              F_FLOAT8_INT8,   F_CARDINALITY,  F_ARRAY_LENGTH};
    if (node == nullptr)
        return false;
    const List *arguments = NIL;
    if (IsA(node, FuncExpr)) {
        if (std::ranges::count(alike, castNode(FuncExpr, node)->funcid) == 0)
            arguments = castNode(FuncExpr, node)->args;
    } else if (IsA(node, OpExpr)) {
        const OpExpr &call = *castNode(OpExpr, node);
        const Oid function = get_opcode(call.opno);
        if (call.opno >= FirstNormalObjectId || function == F_INT8SHL || function == F_INT8SHR)
            arguments = call.args;
    } else if (IsA(node, ScalarArrayOpExpr)) {
        if (castNode(ScalarArrayOpExpr, node)->opno >= FirstNormalObjectId)
            arguments = castNode(ScalarArrayOpExpr, node)->args;
    }
    for (int i = 0; i < list_length(arguments); i++)
        if (const Oid type = exprType(static_cast<Node *>(list_nth(arguments, i)));
            type == INT8OID || type == INT8ARRAYOID || type == RECORDOID)
            return true;
    return compat::walk_expression(node, may_differ, context);
}

// Whether `test` holds for any row and the one before it, which may be empty. The rows come in the
// order of the index, if there is one. Expressions run as the table's owner.
template <typename Test>
bool has_row(Relation heap, Oid index, EState *state, const Test &test) {
    const Owner owner(heap);
    TupleDesc columns = CreateTupleDescCopyConstr(heap->rd_att);
    Slots rows{MakeSingleTupleTableSlot(columns, &TTSOpsHeapTuple),
               MakeSingleTupleTableSlot(columns, &TTSOpsHeapTuple)};
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    SysScanDesc scan = systable_beginscan(heap, index, index != InvalidOid, snapshot, 0, nullptr);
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

bool breaks_check(const Shadow &shadow, Oid constraint, bool is_again, EState *state) {
    bool is_null = false;
    const Datum tree = SysCacheGetAttr(CONSTROID, SearchSysCacheCopy1(CONSTROID, constraint),
                                       Anum_pg_constraint_conbin, &is_null);
    if (is_null)
        report_change(shadow.table);
    Node *rule = static_cast<Node *>(stringToNode(TextDatumGetCString(tree)));
    const char *source =
        deparse_expression(compat::expand_virtual_columns(rule, shadow.table),
                           deparse_context_for("shadow", shadow.table->rd_id), false, false);
    // It is read for the wide columns as an index's predicate would be.
    const IndexStmt *parsed =
        read_index(shadow.copy->rd_id, psprintf("CREATE INDEX ON shadow ((0)) WHERE %s", source));
    if (is_again && !may_differ(parsed->whereClause, nullptr))
        return false;
    ExprState *check = nullptr;
    return has_row(shadow.copy, InvalidOid, state, [&](const Slots &rows) {
        if (check == nullptr)
            check = ExecPrepareExpr(reinterpret_cast<Expr *>(parsed->whereClause), state);
        GetPerTupleExprContext(state)->ecxt_scantuple = rows[0];
        return !ExecCheck(check, GetPerTupleExprContext(state));
    });
}

// An index's predicate, and then its expressions.
List *computed_by(Relation index) {
    return lcons(make_ands_explicit(RelationGetIndexPredicate(index)),
                 RelationGetIndexExpressions(index));
}

// What an index computes from a row, in words, which are the same for an integer and a bigint.
char *print_keys(const List *computed, TupleTableSlot *row, EState *state) {
    GetPerTupleExprContext(state)->ecxt_scantuple = row;
    char *words = pstrdup("");
    for (int i = 0; i < list_length(computed); i++) {
        ExprState *expression = list_nth_node(ExprState, computed, i);
        bool is_null = false;
        const Datum value = ExecEvalExpr(expression, GetPerTupleExprContext(state), &is_null);
        if (i == 0 && (is_null || !DatumGetBool(value)))
            break;
        Oid output = InvalidOid;
        bool is_varlena = false;
        getTypeOutputInfo(exprType(reinterpret_cast<Node *>(expression->expr)), &output,
                          &is_varlena);
        words =
            psprintf("%s %s", words,
                     is_null ? "NULL" : quote_literal_cstr(OidOutputFunctionCall(output, value)));
    }
    return words;
}

// An exclusion constraint holds as it did if each row has the keys that it had.
bool changes_keys(const Shadow &shadow, Relation real, Relation index, EState *state) {
    const List *narrow = NIL;
    const List *wide = NIL;
    TupleTableSlot *row =
        MakeSingleTupleTableSlot(CreateTupleDescCopy(shadow.copy->rd_att), &TTSOpsVirtual);
    return may_differ(reinterpret_cast<Node *>(computed_by(index)), nullptr) &&
           has_row(shadow.table, InvalidOid, state, [&](const Slots &rows) {
               if (narrow == NIL) {
                   narrow = ExecPrepareExprList(computed_by(real), state);
                   wide = ExecPrepareExprList(computed_by(index), state);
               }
               convert(rows[0], row, shadow.copy->rd_att->natts);
               return strcmp(print_keys(narrow, rows[0], state), print_keys(wide, row, state)) != 0;
           });
}

bool has_duplicates(const Shadow &shadow, Relation real, Relation index, bool is_again,
                    EState *state) {
    if (real->rd_rel->relam != BTREE_AM_OID)
        report_change(shadow.table);
    IndexInfo *info = nullptr;
    const bool is_needed =
        !is_again || may_differ(reinterpret_cast<Node *>(computed_by(index)), nullptr);
    return is_needed && has_row(shadow.copy, index->rd_id, state, [&](const Slots &rows) {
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
               for (int i = 0; i < info->ii_NumIndexKeyAttrs; i++) {
                   if (nulls[0][i] && nulls[1][i] && !compat::nulls_are_distinct(real))
                       continue;
                   if (nulls[0][i] || nulls[1][i] ||
                       DatumGetInt32(FunctionCall2Coll(
                           index_getprocinfo(index, static_cast<AttrNumber>(i + 1), BTORDER_PROC),
                           index->rd_indcollation[i], keys[0][i], keys[1][i])) != 0)
                       return false;
               }
               return true;
           });
}

// Returns the error code, or 0.
int index_violation(const Shadow &shadow, Oid model, bool is_again, EState *state) {
    Relation real = index_open(model, AccessShareLock);
    const Oid copy = find_part(shadow.table->rd_id, index_part(model));
    if (copy == InvalidOid)
        report_change(shadow.table);
    Relation index = index_open(copy, AccessShareLock);
    int code = 0;
    if (real->rd_index->indisexclusion)
        code = changes_keys(shadow, real, index, state) ? ERRCODE_EXCLUSION_VIOLATION : 0;
    else
        code = has_duplicates(shadow, real, index, is_again, state) ? ERRCODE_UNIQUE_VIOLATION : 0;
    index_close(index, AccessShareLock);
    index_close(real, AccessShareLock);
    return code;
}

} // namespace

// Takes a CHECK of the table, or a unique or exclusion index. Rows that are written later have
// passed only the narrow rule, so the swap asks again under its lock. That reads rows only if the
// rule may differ.
SQL_FUNCTION(snowflake_verify_shadow) {
    const Shadow shadow = open_shadow(PG_GETARG_OID(0), AccessShareLock);
    const char *name = NameStr(*PG_GETARG_NAME(1));
    const Oid index = get_relname_relid(name, shadow.table->rd_rel->relnamespace);
    const Oid check = get_relation_constraint_oid(shadow.table->rd_id, name, true);
    const bool is_index = PG_GETARG_BOOL(2);
    if (is_index ? !list_member_oid(RelationGetIndexList(shadow.table), index)
                 : check == InvalidOid)
        report_change(shadow.table);
    const bool is_again = PG_GETARG_BOOL(3);
    EState *state = CreateExecutorState();
    int code = 0;
    if (is_index)
        code = index_violation(shadow, index, is_again, state);
    else if (breaks_check(shadow, check, is_again, state))
        code = ERRCODE_CHECK_VIOLATION;
    if (code != 0)
        ereport(ERROR, errcode(code),
                errmsg("rows of table \"%s\" could violate \"%s\" once it is widened",
                       RelationGetRelationName(shadow.table), name),
                errhint("Its expression gives another result for bigint. Write it anew."));
    FreeExecutorState(state);
    close_shadow(shadow);
    PG_RETURN_VOID();
}

} // namespace snowflake::pg::online
