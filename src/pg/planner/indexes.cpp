#include "pg/planner/indexes.hpp"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/index.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/index_selfuncs.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
}

namespace snowflake::pg {
namespace {

bool may_be_under(Oid table, Oid parent) {
    if (table == parent)
        return true;
    return get_rel_relispartition(table) ? list_member_oid(get_partition_ancestors(table), parent)
                                         : has_superclass(table);
}

// The table whose index or partition key this dependency is for, or InvalidOid.
Oid dependent_table(const FormData_pg_depend &dependency) {
    if (dependency.classid != RelationRelationId || dependency.objsubid != 0)
        return InvalidOid;
    if (get_rel_relkind(dependency.objid) == RELKIND_PARTITIONED_TABLE)
        return dependency.objid;
    return IndexGetRelation(dependency.objid, true);
}

// The planner has not opened the children yet, and may never need to. So ask what depends on the
// function, which is little, and not what each child has.
bool is_used_under(Oid function, Oid parent) {
    std::array<ScanKeyData, 2> keys{};
    ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(ProcedureRelationId));
    ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(function));

    Relation catalog = table_open(DependRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, DependReferenceIndexId, true, nullptr,
                                          keys.size(), keys.data());
    bool used = false;
    while (HeapTuple tuple = used ? nullptr : systable_getnext(scan)) {
        const Oid table = dependent_table(*reinterpret_cast<Form_pg_depend>(GETSTRUCT(tuple)));
        used = OidIsValid(table) && may_be_under(table, parent);
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return used;
}

bool is_bound_of_joined_equality(Node *node) {
    const FuncExpr *bound = our_call(node, INT8OID);
    const Const *test = bound != nullptr ? NODE_AS(Const, nth(bound->args, 0)) : nullptr;
    return test != nullptr && test->consttype == TEXTARRAYOID && !test->constisnull &&
           contain_var_clause(node) &&
           time_test_from_array(DatumGetArrayTypeP(test->constvalue)).strategy ==
               BTEqualStrategyNumber;
}

void estimate_btree(PlannerInfo *root, IndexPath *path, double loops, Cost *startup, Cost *total,
                    Selectivity *selectivity, double *correlation, double *pages) {
    btcostestimate(root, path, loops, startup, total, selectivity, correlation, pages);
    const auto bounds =
        std::ranges::count_if(each<IndexClause>(path->indexclauses), [](const IndexClause *clause) {
            return any_node(clause->rinfo->clause, is_bound_of_joined_equality);
        });
    if (bounds >= 2) {
        *total = *startup + (*total - *startup) * DEFAULT_EQ_SEL;
        *selectivity *= DEFAULT_EQ_SEL;
        *pages = std::max(*pages * DEFAULT_EQ_SEL, 1.0);
    }
}

} // namespace

bool leads_an_index(const RelOptInfo *rel, Node *expression) {
    return std::ranges::any_of(each<IndexOptInfo>(rel->indexlist), [&](const IndexOptInfo *index) {
        return index->indexkeys[0] == 0 && index->indpred == NIL &&
               equal(nth(index->indexprs, 0), expression);
    });
}

bool may_be_indexed(PlannerInfo *root, const RelOptInfo *rel, const TimeCall &time) {
    if (NODE_AS(Const, time.layout) == nullptr)
        return false; // an index cannot depend on the setting

    const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
    if (entry->rtekind != RTE_RELATION)
        return true;
    if (entry->inh)
        return is_used_under(time.call->funcid, entry->relid);

    const auto is_call = [&](Node *node) { return equal(node, time.call); };
    return std::ranges::any_of(each<IndexOptInfo>(rel->indexlist), [&](const IndexOptInfo *index) {
        return any_node(index->indexprs, is_call) || any_node(index->indpred, is_call);
    });
}

void price_equalities(const RelOptInfo *rel) {
    using Estimator = decltype(IndexOptInfo::amcostestimate);
    for (IndexOptInfo *index : each<IndexOptInfo>(rel->indexlist))
        if (index->amcostestimate == compat::cast_callback<Estimator>(btcostestimate))
            index->amcostestimate = compat::cast_callback<Estimator>(estimate_btree);
}

} // namespace snowflake::pg
