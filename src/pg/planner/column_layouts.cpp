// All is read from the catalogs, so that a query waits for no lock on a table that it does not use.
#include "pg/planner/column_layouts.hpp"

#include "pg/base/catalog_rows.hpp"
#include "pg/base/defaults.hpp"

extern "C" {
#include "catalog/partition.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_constraint.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

std::span<const AttrNumber> numbers_in(Datum datum) {
    ArrayType *array = DatumGetArrayTypeP(datum);
    return {reinterpret_cast<const AttrNumber *>(ARR_DATA_PTR(array)),
            static_cast<size_t>(ARR_DIMS(array)[0])};
}

// The columns whose values this one takes over. Foreign keys can form a ring, so each is added
// once.
List *add_sources(List *columns, Column column) {
    const auto add = [&](Column source) {
        if (std::ranges::none_of(each<Column>(columns), [&](auto *old) { return *old == source; }))
            columns = lappend(columns, new (palloc(sizeof(Column))) Column(source));
    };
    for_each_catalog_row<FormData_pg_constraint>(
        ConstraintRelationId, ConstraintRelidTypidNameIndexId, Anum_pg_constraint_conrelid,
        column.table, [&](const FormData_pg_constraint &key, const CatalogRow &row) {
            if (key.contype != CONSTRAINT_FOREIGN || OidIsValid(key.conparentid))
                return;
            const std::span own = numbers_in(row[Anum_pg_constraint_conkey]);
            if (const auto place = std::ranges::find(own, column.number); place != own.end())
                add({key.confrelid,
                     numbers_in(row[Anum_pg_constraint_confkey])[place - own.begin()]});
        });
    const char *name = get_attname(column.table, column.number, true);
    if (name != nullptr && get_rel_relispartition(column.table)) {
        const Oid parent = get_partition_parent(column.table, true);
        add({parent, get_attnum(parent, name)});
    }
    return columns;
}

} // namespace

Node *default_of(Column column) {
    Node *found = nullptr;
    for_each_catalog_row<FormData_pg_attrdef>(
        AttrDefaultRelationId, AttrDefaultIndexId, Anum_pg_attrdef_adrelid, column.table,
        [&](const FormData_pg_attrdef &entry, const CatalogRow &row) {
            if (entry.adnum == column.number)
                found = as_node(stringToNode(TextDatumGetCString(row[Anum_pg_attrdef_adbin])));
        });
    const Oid type = found == nullptr ? get_atttype(column.table, column.number) : InvalidOid;
    return OidIsValid(type) ? get_typdefault(type) : found;
}

const Const *constant_layout(const FuncExpr *call) {
    const Const *layout = NODE_AS(Const, eval_const_expressions(nullptr, argument_of(call)));
    return layout != nullptr && !layout->constisnull ? layout : nullptr;
}

const Const *layout_named_by(PlannerInfo *root, Column column) {
    List *columns = list_of({&column});
    for (int next = 0; next < list_length(columns); next++) {
        const Column source = *nth<Column>(columns, next);
        root->glob->relationOids = lappend_oid(root->glob->relationOids, source.table);

        const FuncExpr *call = outer_call(default_of(source));
        if (!issues_id(call)) {
            columns = add_sources(columns, source);
            continue;
        }
        return constant_layout(call);
    }
    return nullptr;
}

} // namespace snowflake::pg
