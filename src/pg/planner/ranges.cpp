#include "pg/planner/ranges.hpp"

#include "pg/planner/calls.hpp"
#include "pg/planner/catalog.hpp"

#include <utility>

extern "C" {
#include "catalog/pg_class.h"
#include "catalog/pg_opfamily.h"
#include "foreign/fdwapi.h"
#include "optimizer/appendinfo.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
}

namespace snowflake::pg {
namespace {

template <typename T>
T *shallow_copy(const T *original) {
    return static_cast<T *>(memcpy(palloc(sizeof(T)), original, sizeof(T)));
}

// A copy of the relation with more conditions, and with no paths yet. Its paths point to it, which
// is how their plans come to test those conditions.
RelOptInfo *restricted(PlannerInfo *root, const RelOptInfo *rel, List *conditions) {
    List *added = NIL;
    for (Expr *condition : each<Expr>(conditions))
        added = lappend(added, make_simple_restrictinfo(root, condition));

    // These estimates are cached. With an index in sight, the planner would refine each by looking
    // up the column's lowest value, which takes longer than a short query does.
    List *&indexes = root->simple_rel_array[rel->relid]->indexlist;
    List *const hidden = std::exchange(indexes, NIL);
    clauselist_selectivity(root, added, 0, JOIN_INNER, nullptr);
    indexes = hidden;

    RelOptInfo *part = shallow_copy(rel);
    part->baserestrictinfo = list_concat_copy(rel->baserestrictinfo, added);
    part->pathlist = part->partial_pathlist = part->ppilist = part->joininfo = NIL;
    part->has_eclass_joins = part->consider_parallel = false;
    part->indexlist = NIL;
    for (const IndexOptInfo *original : each<IndexOptInfo>(rel->indexlist)) {
        IndexOptInfo *index = shallow_copy(original);
        index->rel = part;
        index->indrestrictinfo = list_concat_copy(original->indrestrictinfo, added);
        part->indexlist = lappend(part->indexlist, index);
    }
    return part;
}

// Has the planner find paths for the rows that pass the conditions, as it did for all rows. Null if
// the relation, or one under it, is not read in an ordinary way.
RelOptInfo *plan_part(PlannerInfo *root, const RelOptInfo *rel, List *conditions) {
    const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
    if (entry->tablesample != nullptr || !bms_is_empty(rel->lateral_relids))
        return nullptr;
    RelOptInfo *part = restricted(root, rel, conditions);

    if (entry->inh) {
        List *children = NIL;
        for (AppendRelInfo *link : each<AppendRelInfo>(root->append_rel_list)) {
            RelOptInfo *child = root->simple_rel_array[link->child_relid];
            if (link->parent_relid != rel->relid || child == nullptr || IS_DUMMY_REL(child))
                continue;
            Node *translated = adjust_appendrel_attrs(root, as_node(conditions), 1, &link);
            children = lappend(children, plan_part(root, child, castNode(List, translated)));
            if (llast(children) == nullptr)
                return nullptr;
        }
        add_paths_to_append_rel(root, part, children);
    } else if (part->fdwroutine != nullptr) {
        part->fdwroutine->GetForeignRelSize(root, part, entry->relid);
        part->fdwroutine->GetForeignPaths(root, part, entry->relid);
    } else {
        part->rows =
            clamp_row_est(rel->tuples * clauselist_selectivity(root, part->baserestrictinfo, 0,
                                                               JOIN_INNER, nullptr));
        cost_qual_eval(&part->baserestrictcost, part->baserestrictinfo, root);
        add_path(part, create_seqscan_path(root, part, nullptr, 0));
        create_index_paths(root, part);
    }
    set_cheapest(part);
    return part;
}

// The cheapest path for those rows in the order of the query, or null.
Path *scan_range(PlannerInfo *root, const RelOptInfo *table, List *conditions) {
    RelOptInfo *part = plan_part(root, table, conditions);
    const double wanted = root->tuple_fraction;
    const double fraction = wanted >= 1 ? wanted / table->rows : wanted;
    return part == nullptr ? nullptr
                           : get_cheapest_fractional_path_for_pathkeys(
                                 part->pathlist, root->query_pathkeys, nullptr, fraction);
}

bool may_be_null(PlannerInfo *root, const RelOptInfo *table, Node *id) {
    const RangeTblEntry *entry = planner_rt_fetch(table->relid, root);
    const Var *column = NODE_AS(Var, id);
    return column == nullptr || (entry->inh && entry->relkind != RELKIND_PARTITIONED_TABLE) ||
           !compat::is_not_null(table, entry->relid, column->varattno);
}

// The conditions of each range, in the order of the two keys. NIL if they cannot be had.
List *ranges_in_order(PlannerInfo *root, const RelOptInfo *table, const TimeCall &time,
                      const PathKey &by_time, const PathKey &by_id) {
    Node *last_non_id = call_last_non_id(root, time.call->funcid, time.layout);
    Node *last_id = call_last_id(root, time.call->funcid, time.layout);
    // A layout that turned out to be NULL would leave every range empty.
    if (last_non_id == nullptr || last_id == nullptr || (time.layout && !IsA(time.layout, Const)))
        return NIL;
    const auto above = [&](Node *edge) {
        return compare_id(time.id, BTGreaterStrategyNumber, copy_of(edge));
    };
    const auto through = [&](Node *edge) {
        return compare_id(time.id, BTLessEqualStrategyNumber, copy_of(edge));
    };
    const auto add = [](List *ranges, List *range, bool in_front) {
        return in_front ? lcons(range, ranges) : lappend(ranges, range);
    };

    List *ids = list_of({above(last_non_id)});
    List *ranges = list_of({list_of({through(last_non_id)})});
    if (time.may_be_too_wide()) {
        ids = lappend(ids, through(last_id));
        ranges = add(ranges, list_of({above(last_id)}), compat::is_descending(by_id));
    }
    if (may_be_null(root, table, time.id)) {
        NullTest *is_null = makeNode(NullTest);
        is_null->arg = as_expr(copy_of(time.id));
        is_null->nulltesttype = IS_NULL;
        is_null->location = -1;
        ranges = add(ranges, list_of({is_null}), by_id.pk_nulls_first);
    }
    return add(ranges, ids, !by_time.pk_nulls_first);
}

Node *expression_of(const PathKey &key) {
    return as_node(nth<EquivalenceMember>(key.pk_eclass->ec_members, 0)->em_expr);
}

} // namespace

Path *scan_range_by_range(PlannerInfo *root, RelOptInfo *table) {
    // A row that was locked is tested again, by the first scan of its table alone.
    List *const wanted = root->query_pathkeys;
    if (list_length(wanted) < 2 || root->parse->commandType != CMD_SELECT ||
        root->rowMarks != NIL || IS_DUMMY_REL(table))
        return nullptr;

    const PathKey &by_time = *nth<PathKey>(wanted, 0);
    PathKey &by_id = *nth<PathKey>(wanted, 1);
    const std::optional<TimeCall> time =
        match_time_call(root, table->relid, expression_of(by_time));
    const auto is_id = [&](const EquivalenceMember *member) {
        return equal(member->em_expr, time->id);
    };
    if (!time || by_time.pk_opfamily != datetime_operators() ||
        by_id.pk_opfamily != INTEGER_BTREE_FAM_OID ||
        compat::is_descending(by_time) != compat::is_descending(by_id) ||
        std::ranges::none_of(each<EquivalenceMember>(by_id.pk_eclass->ec_members), is_id))
        return nullptr;

    List *order = list_truncate(list_copy(wanted), 2);
    List *scans = NIL;
    for (List *conditions : each<List>(ranges_in_order(root, table, *time, by_time, by_id))) {
        root->query_pathkeys = list_of({&by_id});
        Path *scan = scan_range(root, table, conditions);
        root->query_pathkeys = wanted;
        if (scan == nullptr)
            return nullptr;
        // Within a range, the order of the ID is that of the time too. The scan itself must still
        // be told to keep the first.
        scan = &create_projection_path(root, table, scan, table->reltarget)->path;
        scan->pathkeys = order;
        scans = lappend(scans, scan);
    }
    return scans == NIL ? nullptr : compat::append_paths(root, table, scans, order);
}

} // namespace snowflake::pg
