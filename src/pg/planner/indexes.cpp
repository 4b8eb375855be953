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
#include "utils/lsyscache.h"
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

} // namespace snowflake::pg
