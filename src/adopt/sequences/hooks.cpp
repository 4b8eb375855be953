// The default of a key loads this library while its first INSERT is planned, and so before any
// client asks for the key. From then on each query is changed in two ways: a default that issues an
// ID notes it, and a call of currval or the like goes to its stand-in.
//
// The calls are changed in place, once the planner has inlined functions. So it works in the very
// query that loads the library, which no planner_hook would see.
#include "adopt/sequences/hooks.hpp"

#include "adopt/sequences/last_keys.hpp"
#include "pg/base/defaults.hpp"
#include "pg/base/internal_schema.hpp"
#include "pg/planner/catalog.hpp"
#include "pg/planner/copy.hpp"

#include <new>

extern "C" {
#include "access/transam.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/plancache.h"
}

namespace snowflake::pg {
namespace {

// InvalidOid before the update, and in a database that lacks the extension.
Oid find_internal(PlannerInfo *root, const char *name, std::initializer_list<Oid> types) {
    return find_sibling(root, F_NEXTVAL, name, types, nullptr);
}

Oid stand_in_for(PlannerInfo *root, Oid function) {
    switch (function) {
    case F_NEXTVAL:
        return find_internal(root, "key_nextval", {REGCLASSOID});
    case F_CURRVAL:
        return find_internal(root, "key_currval", {REGCLASSOID});
    case F_SETVAL_REGCLASS_INT8:
        return find_internal(root, "key_setval", {REGCLASSOID, INT8OID});
    case F_SETVAL_REGCLASS_INT8_BOOL:
        return find_internal(root, "key_setval", {REGCLASSOID, INT8OID, BOOLOID});
    default:
        return find_internal(root, "key_lastval", {});
    }
}

// Returns false, so that a walk goes on.
bool use_stand_in(PlannerInfo *root, Node *node) {
    constexpr std::array<Oid, 5> functions{F_NEXTVAL, F_CURRVAL, F_SETVAL_REGCLASS_INT8,
                                           F_SETVAL_REGCLASS_INT8_BOOL, F_LASTVAL};
    FuncExpr *call = NODE_AS(FuncExpr, node);
    if (call == nullptr || std::ranges::count(functions, call->funcid) == 0)
        return false;
    // A plan depends on a sequence that it names, and so is made anew when that is parked.
    const Const *sequence = call->args != NIL ? NODE_AS(Const, nth(call->args, 0)) : nullptr;
    if (sequence != nullptr && !as_parked(DatumGetObjectId(sequence->constvalue)))
        return false;
    if (const Oid stand_in = stand_in_for(root, call->funcid);
        OidIsValid(stand_in) && may_call(root, call->funcid))
        call->funcid = stand_in;
    return false;
}

// Turns a call that issues an ID for the column into note_key(<its sequence>, <the call>).
void note_ids(PlannerInfo *root, Node *value, Column column) {
    FuncExpr *call = outer_call(value);
    if (call == nullptr || call->funcid < FirstNormalObjectId || !issues_id(call))
        return;
    const std::optional<ParkedSequence> sequence = parked_sequence_of(column);
    const Oid note =
        sequence ? find_internal(root, "note_key", {INTERNALOID, INT8OID}) : InvalidOid;
    if (!OidIsValid(note))
        return;
    call->args = list_of({oid_constant(INTERNALOID, sequence->id), copy_of(call)});
    call->funcid = note;
    root->glob->relationOids = lappend_oid(root->glob->relationOids, sequence->id);
}

// The planner numbers the assignments of an UPDATE anew, so those go by their names.
void note_assigned_ids(PlannerInfo *root, const List *assignments, bool by_name) {
    const List *tables = root->parse->rtable;
    const Oid table = rt_fetch(root->parse->resultRelation, tables)->relid;
    for (const TargetEntry *entry : each<TargetEntry>(assignments)) {
        if (entry->resjunk || entry->resname == nullptr)
            continue;
        const Column column{table, by_name ? get_attnum(table, entry->resname) : entry->resno};
        if (column.number == InvalidAttrNumber)
            continue;
        note_ids(root, as_node(entry->expr), column);
        // DEFAULT in a list of several rows.
        const Var *source = NODE_AS(Var, entry->expr);
        if (source != nullptr && source->varattno > 0)
            for (const List *row : each<List>(rt_fetch(source->varno, tables)->values_lists))
                note_ids(root, nth(row, source->varattno - 1), column);
    }
}

void rewrite_query(PlannerInfo *root) {
    Query *query = root->parse;
    any_node_of_query(query, [&](Node *node) { return use_stand_in(root, node); });
    if (query->commandType == CMD_SELECT || query->commandType == CMD_DELETE)
        return;
    note_assigned_ids(root, query->targetList, query->commandType != CMD_INSERT);
    for (const List *assignments : each<List>(compat::further_assignments(query)))
        note_assigned_ids(root, assignments, true);
}

bool has_table_besides(const PlannerInfo *root, const RelOptInfo *own) {
    const std::span rels(root->simple_rel_array, root->simple_rel_array_size);
    return std::ranges::any_of(rels, [&](const RelOptInfo *rel) {
        return rel != nullptr && rel != own && rel->rtekind == RTE_RELATION;
    });
}

// A query is changed at its first table, before its expressions are copied for any partition...
void at_table(PlannerInfo *root, RelOptInfo *table) {
    if (!has_table_besides(root, table))
        rewrite_query(root);
}

// ...or at the end, if it reads none.
create_upper_paths_hook_type next_after_step = nullptr;

void after_step(PlannerInfo *root, UpperRelationKind step, RelOptInfo *input, RelOptInfo *output,
                void *extra) {
    if (next_after_step != nullptr)
        next_after_step(root, step, input, output, extra);
    if (step == UPPERREL_FINAL && !has_table_besides(root, nullptr))
        rewrite_query(root);
}

// The arguments of EXECUTE are still as they were written, so there a call goes by its name.
bool rename_calls(Node *node, void * /*context*/) {
    if (FuncCall *call = NODE_AS(FuncCall, node)) {
        const std::string_view name = strVal(llast(call->funcname));
        const bool is_builtin = list_length(call->funcname) == 1 ||
                                strcmp(strVal(linitial(call->funcname)), "pg_catalog") == 0;
        if (is_builtin &&
            ((name == "lastval" && call->args == NIL) ||
             ((name == "currval" || name == "nextval") && list_length(call->args) == 1)) &&
            OidIsValid(find_internal(nullptr, "key_lastval", {})))
            call->funcname = list_of({makeString(pstrdup("snowflake_internal")),
                                      makeString(psprintf("key_%s", name.data()))});
    }
    return node != nullptr && compat::walk_raw_children(node, rename_calls);
}

ProcessUtility_hook_type next_process_utility = nullptr;

// CALL and EXECUTE compute their arguments with no plan.
void process_utility(PlannedStmt *plan, const char *query, bool read_only_tree,
                     ProcessUtilityContext context, ParamListInfo parameters,
                     QueryEnvironment *environment, DestReceiver *destination,
                     QueryCompletion *completion) {
    if (IsA(plan->utilityStmt, CallStmt) || IsA(plan->utilityStmt, ExecuteStmt))
        plan = copy_of(plan);
    if (const CallStmt *call = NODE_AS(CallStmt, plan->utilityStmt))
        any_node(call->funcexpr, [](Node *node) { return use_stand_in(nullptr, node); });
    if (const ExecuteStmt *execute = NODE_AS(ExecuteStmt, plan->utilityStmt))
        rename_calls(as_node(execute->params), nullptr);

    const DiscardStmt *discard = NODE_AS(DiscardStmt, plan->utilityStmt);
    const bool forget = discard != nullptr &&
                        (discard->target == DISCARD_ALL || discard->target == DISCARD_SEQUENCES);
    next_process_utility(plan, query, read_only_tree, context, parameters, environment, destination,
                         completion);
    if (forget)
        forget_last_keys();
}

// COPY plans a default without saying whose it is. But while it runs one, its state is on the stack
// of errors' contexts.
const void *watch_copy(const Node *call) {
    const ErrorContextCallback *context = error_context_stack;
    if (context == nullptr || context->callback != CopyFromErrorCallback)
        return nullptr;
    const auto *copy = static_cast<const CopyFromStateData *>(context->arg);
    for (int number = 1; number <= RelationGetNumberOfAttributes(copy->rel); number++) {
        const ExprState *state = compat::default_in_copy(*copy, number);
        if (state == nullptr || !any_node(state->expr, [&](Node *node) { return node == call; }))
            continue;
        if (const auto sequence =
                parked_sequence_of({RelationGetRelid(copy->rel), static_cast<AttrNumber>(number)}))
            return new (palloc(sizeof(KeyIssuer))) KeyIssuer(*sequence);
    }
    return nullptr;
}

} // namespace

void watch_key_sequences() {
    compat::hook_tables<at_table>();
    next_after_step = create_upper_paths_hook;
    create_upper_paths_hook = after_step;
    next_process_utility =
        ProcessUtility_hook != nullptr ? ProcessUtility_hook : standard_ProcessUtility;
    ProcessUtility_hook = process_utility;
    default_watcher = {watch_copy, [](const void *issuer, int64 id) {
                           static_cast<const KeyIssuer *>(issuer)->note(id);
                       }};
    ResetPlanCache(); // of what was prepared before the library came
}

} // namespace snowflake::pg
