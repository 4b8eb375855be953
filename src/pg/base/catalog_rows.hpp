// Reads rows of a system catalog that has no cache for them.
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
}

namespace snowflake::pg {

struct CatalogRow {
    HeapTuple tuple;
    TupleDesc columns;

    // For a column of variable length that is known not to be null.
    Datum operator[](int number) const {
        bool is_null = false;
        return heap_getattr(tuple, number, columns, &is_null);
    }
};

// Calls visit(fixed columns, whole row) for each row that has this OID in the index's first column.
template <typename Form, typename Visitor>
void for_each_catalog_row(Oid catalog, Oid index, AttrNumber column, Oid value, Visitor visit) {
    ScanKeyData key;
    ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(value));
    Relation table = table_open(catalog, AccessShareLock);
    SysScanDesc scan = systable_beginscan(table, index, true, nullptr, 1, &key);
    while (HeapTuple tuple = systable_getnext(scan))
        visit(*reinterpret_cast<const Form *>(GETSTRUCT(tuple)),
              CatalogRow{tuple, RelationGetDescr(table)});
    systable_endscan(scan);
    table_close(table, AccessShareLock);
}

} // namespace snowflake::pg
