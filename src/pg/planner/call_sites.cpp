#include "pg/planner/call_sites.hpp"

#include "pg/planner/calls.hpp"

extern "C" {
#include "access/transam.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

// Whether the node is a call with this very mention of a column among its arguments.
bool is_call_on(Node *node, const Var *column) {
    const FuncExpr *call = NODE_AS(FuncExpr, node);
    return call != nullptr && any_node(call->args, [&](Node *part) {
               return equal(part, column) && castNode(Var, part)->location == column->location;
           });
}

// Adds the ID's origins as seen from each query, at or below this level, that has such a call.
void add_from_each_mention(Origins &origins, Node *id, const Var *column, const Level *level) {
    check_stack_depth();
    any_node_of_query(level->query, [&](Node *node) {
        const Level below{NODE_AS(Query, node), level};
        if (below.query != nullptr)
            add_from_each_mention(origins, id, column, &below);
        else if (is_call_on(node, column))
            origins.add(id, level);
        return false;
    });
}

// The same for the conditions of this level's EXISTS subqueries. Returns whether any has one.
bool add_from_exists(Origins &origins, Node *id, const Var *column, const Level *level) {
    bool found = false;
    any_node_of_query(level->query, [&](Node *node) {
        const SubLink *link = NODE_AS(SubLink, node);
        if (link == nullptr || link->subLinkType != EXISTS_SUBLINK)
            return false;
        const Level below{castNode(Query, link->subselect), level};
        if (any_node(below.query->jointree, [&](Node *part) { return is_call_on(part, column); })) {
            origins.add(id, &below);
            found = true;
        }
        return false;
    });
    return found;
}

bool is_made(void *value, const Level *level) {
    constexpr std::array<Oid, 3> types{INT8OID, INT8ARRAYOID, INT8RANGEOID};
    if (!IsA(value, SubLink) &&
        std::ranges::count(types, getBaseType(exprType(as_node(value)))) == 0)
        return false;
    Origins origins;
    origins.add(value, level);
    return std::ranges::any_of(each<FuncExpr>(origins.calls), makes_id);
}

void add_meetings(Origins &met, const Level *level) {
    check_stack_depth();
    Query *query = level->query;
    const auto compare = [&](Node *one, Node *other) {
        if (is_made(one, level))
            met.add(other, level);
        if (is_made(other, level))
            met.add(one, level);
    };
    any_node_of_query(query, [&](Node *node) {
        const OpExpr *comparison = NODE_AS(OpExpr, node);
        if (Query *inner = NODE_AS(Query, node)) {
            const Level below{inner, level};
            add_meetings(met, &below);
        } else if (comparison != nullptr && comparison->opresulttype == BOOLOID &&
                   list_length(comparison->args) == 2) {
            compare(nth(comparison->args, 0), nth(comparison->args, 1));
        } else if (const ScalarArrayOpExpr *any = NODE_AS(ScalarArrayOpExpr, node)) {
            compare(nth(any->args, 0), nth(any->args, 1));
        } else if (const RowCompareExpr *rows = NODE_AS(RowCompareExpr, node)) {
            for (int i = 0; i < list_length(rows->largs); i++)
                compare(nth(rows->largs, i), nth(rows->rargs, i));
        } else if (const SubLink *link = NODE_AS(SubLink, node)) {
            if (const OpExpr *test = NODE_AS(OpExpr, link->testexpr))
                compare(nth(test->args, 0), node);
        }
        return false;
    });

    if (query->resultRelation == 0)
        return;
    // By name, since the planner may have numbered the assignments anew.
    const Oid table = rt_fetch(query->resultRelation, query->rtable)->relid;
    List *assignments = list_copy(query->targetList);
    for (const List *further : each<List>(compat::further_assignments(query)))
        assignments = list_concat(assignments, further);
    for (TargetEntry *entry : each<TargetEntry>(assignments))
        if (!entry->resjunk && entry->resname != nullptr && is_made(entry->expr, level))
            met.add(makeVar(query->resultRelation, get_attnum(table, entry->resname), INT8OID, -1,
                            InvalidOid, 0),
                    level);
}

} // namespace

bool names_layout(const FuncExpr *call) {
    return std::ranges::any_of(each(call->args), [](const Node *argument) {
        return exprType(argument) >= FirstNormalObjectId;
    });
}

bool makes_id(FuncExpr *call) {
    return our_call(call, INT8OID) != nullptr && !names_layout(call) &&
           std::string_view(get_func_name(call->funcid)).starts_with("snowflake_");
}

// In two cases `root` is not that of the call's own query, which must then be searched for.
List *columns_read_by(PlannerInfo *root, const FuncExpr *call) {
    Node *id = nth(call->args, 0);
    const Level *level = level_of(root);
    const Var *column = nullptr;
    any_node(id, [&](Node *node) { return (column = NODE_AS(Var, node)) != nullptr; });
    const auto mentions = [&](Node *node) { return is_call_on(node, column); };
    const auto has_mention = [&](RangeTblEntry *entry) {
        return any_node(entry->functions, mentions);
    };

    Origins origins;
    if (column != nullptr && column->varlevelsup > 0 && level->outer != nullptr &&
        std::ranges::any_of(each<RangeTblEntry>(root->parse->rtable), has_mention)) {
        // The functions in a subquery's FROM may be simplified under a stand-in, whose outer levels
        // lack the query that it is about to be merged into.
        add_from_each_mention(origins, id, column, level->outer);
        if (origins.columns != NIL)
            return origins.columns;
    } else if (column != nullptr && root->parse->hasSubLinks) {
        // To try hashing an EXISTS, the planner simplifies its condition under the query around it.
        if (add_from_exists(origins, id, column, level) &&
            !any_node_of_query(root->parse, mentions))
            return origins.columns;
    }
    origins.add(id, level);
    return origins.columns;
}

List *columns_meeting_made_ids(PlannerInfo *root) {
    Origins met;
    for (const Level *level = level_of(root); level != nullptr; level = level->outer)
        add_meetings(met, level);
    return met.columns;
}

} // namespace snowflake::pg
