#include "pg/planner/origins.hpp"

#include <new>

extern "C" {
#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_rewrite.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteSupport.h"
#include "utils/builtins.h"
}

namespace snowflake::pg {
namespace {

const Level *up(const Level *level, Index steps) {
    for (; steps > 0 && level != nullptr; steps--)
        level = level->outer;
    return level;
}

// Read from the catalog, since to open the view could mean to wait for its lock.
Query *definition_of(Oid view) {
    HeapTuple rule = SearchSysCacheCopy2(RULERELNAME, ObjectIdGetDatum(view),
                                         CStringGetDatum(ViewSelectRuleName));
    if (rule == nullptr)
        return nullptr;
    bool is_null = false;
    const Datum actions = SysCacheGetAttr(RULERELNAME, rule, Anum_pg_rewrite_ev_action, &is_null);
    return nth<Query>(static_cast<List *>(stringToNode(TextDatumGetCString(actions))), 0);
}

Node *at(const List *list, AttrNumber number) {
    return number <= list_length(list) ? nth(list, number - 1) : nullptr;
}

} // namespace

const Level *level_of(const PlannerInfo *root) {
    if (root == nullptr || root->parse == nullptr)
        return nullptr;
    return new (palloc(sizeof(Level))) Level{root->parse, level_of(root->parent_root)};
}

void Origins::add_all(const List *expressions, const Level *level) {
    for (Node *expression : each(expressions))
        add(expression, level);
}

void Origins::add(void *expression, const Level *level) {
    check_stack_depth();
    if (const Var *column = NODE_AS(Var, expression))
        add_column(column, up(level, column->varlevelsup));
    else if (FuncExpr *call = NODE_AS(FuncExpr, expression))
        add_call(call, level);
    else if (const FieldSelect *field = NODE_AS(FieldSelect, expression))
        add_field({get_typ_typrelid(exprType(as_node(field->arg))), field->fieldnum});
    else if (const ArrayExpr *array = NODE_AS(ArrayExpr, expression))
        add_all(array->elements, level);
    else if (const SubscriptingRef *element = NODE_AS(SubscriptingRef, expression))
        add(element->refexpr, level);
    else if (const TargetEntry *entry = NODE_AS(TargetEntry, expression))
        add(entry->expr, level);
    else if (const RelabelType *cast = NODE_AS(RelabelType, expression))
        add(cast->arg, level);
    else if (const CoerceToDomain *domain = NODE_AS(CoerceToDomain, expression))
        add(domain->arg, level);
    else if (const PlaceHolderVar *placeholder = NODE_AS(PlaceHolderVar, expression))
        add(placeholder->phexpr, level);
    else if (const Aggref *aggregate = NODE_AS(Aggref, expression))
        add(at(aggregate->args, 1), level);
    else if (const WindowFunc *window = NODE_AS(WindowFunc, expression))
        add(at(window->args, 1), level);
    else if (const NullIfExpr *null_if = NODE_AS(NullIfExpr, expression))
        add(at(null_if->args, 1), level);
    else if (const CoalesceExpr *coalesce = NODE_AS(CoalesceExpr, expression))
        add_all(coalesce->args, level);
    else if (const MinMaxExpr *extreme = NODE_AS(MinMaxExpr, expression))
        add_all(extreme->args, level);
    else if (const OpExpr *sum = NODE_AS(OpExpr, expression))
        add_all(sum->opno < FirstNormalObjectId ? sum->args : NIL, level);
    else if (const CaseExpr *choice = NODE_AS(CaseExpr, expression))
        add_all(lappend(list_copy(choice->args), choice->defresult), level);
    else if (const CaseWhen *when = NODE_AS(CaseWhen, expression))
        add(when->result, level);
    else if (const SubLink *link = NODE_AS(SubLink, expression))
        add_output(NODE_AS(Query, link->subselect), 1, level);
}

// The server's own functions, such as casts, unnest and int8range, pass their IDs on.
void Origins::add_call(FuncExpr *call, const Level *level) {
    if (call->funcid < FirstNormalObjectId)
        add_all(call->args, level);
    else
        calls = lappend(calls, call);
}

// Also for a row that a function returns, if its type is that of a table or a view.
void Origins::add_field(Column column) {
    const char kind = get_rel_relkind(column.table);
    if (kind == RELKIND_VIEW || kind == RELKIND_MATVIEW)
        add_output(definition_of(column.table), column.number, nullptr);
    else if (get_attname(column.table, column.number, true) != nullptr)
        columns = lappend(columns, new (palloc(sizeof(Column))) Column(column));
}

void Origins::add_column(const Var *column, const Level *level) {
    const AttrNumber number = column->varattno;
    if (level == nullptr || number <= 0 ||
        static_cast<int>(column->varno) > list_length(level->query->rtable))
        return;
    const RangeTblEntry *entry = rt_fetch(column->varno, level->query->rtable);

    if (entry->rtekind == RTE_RELATION) {
        add_field({entry->relid, number});
    } else if (entry->rtekind == RTE_SUBQUERY) {
        add_output(entry->subquery, number, level);
    } else if (entry->rtekind == RTE_CTE) {
        const Level *owner = up(level, entry->ctelevelsup);
        for (const auto *with : each<CommonTableExpr>(owner ? owner->query->cteList : NIL))
            if (strcmp(with->ctename, entry->ctename) == 0)
                add_output(NODE_AS(Query, with->ctequery), number, owner);
    } else if (entry->rtekind == RTE_VALUES) {
        for (const List *row : each<List>(entry->values_lists))
            add(at(row, number), level);
    } else if (entry->rtekind == RTE_FUNCTION) {
        const Node *first = nth<RangeTblFunction>(entry->functions, 0)->funcexpr;
        const Oid rows = first != nullptr ? get_typ_typrelid(exprType(first)) : InvalidOid;
        if (OidIsValid(rows) && list_length(entry->functions) == 1)
            add_field({rows, number});
        else if (const auto *function = NODE_AS(RangeTblFunction, at(entry->functions, number)))
            add(function->funcexpr, level);
    } else {
        add(at(compat::aliased_expressions(entry), number), level);
    }
}

void Origins::add_output(Query *query, AttrNumber number, const Level *outer) {
    if (query == nullptr)
        return;
    TargetEntry *output = get_tle_by_resno(
        query->commandType == CMD_SELECT ? query->targetList : query->returningList, number);
    if (output == nullptr || list_member_ptr(followed_, output))
        return;
    followed_ = lappend(followed_, output);

    const Level level{query, outer};
    if (query->setOperations == nullptr)
        add(output, &level);
    else
        for (const RangeTblEntry *member : each<RangeTblEntry>(query->rtable))
            add_output(member->subquery, number, &level);
}

} // namespace snowflake::pg
