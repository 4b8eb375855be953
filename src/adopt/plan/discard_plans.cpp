// Has every connection plan its statements again: this one now, and the others at its commit.
//
// PL/pgSQL plans an expression such as NEW.id for the type that the field had at first, and nothing
// ties that plan to the table. After the column is widened, the expression would fail in every
// connection that has run it before.
#include "pg/base/postgres.hpp"

extern "C" {
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace snowflake::pg {

SQL_FUNCTION(snowflake_discard_plans) {
    // The plan cache is reset by any change to a schema, such as any role's first temporary table.
    CacheInvalidateCatalog(NamespaceRelationId);
    // The message takes effect here when a command that has changed something ends.
    GetCurrentCommandId(true);
    CommandCounterIncrement();
    PG_RETURN_VOID();
}

// PL/pgSQL looks up a %TYPE when it compiles a function, which it does again only once the
// function's row has a new version. This writes one, and changes nothing in it.
SQL_FUNCTION(snowflake_recompile) {
    PreventCommandIfReadOnly("adoption");
    // Two adoptions take turns here. No call of the function takes this lock.
    LockDatabaseObject(ProcedureRelationId, PG_GETARG_OID(0), 0, ShareUpdateExclusiveLock);
    Relation catalog = table_open(ProcedureRelationId, RowExclusiveLock);
    HeapTuple row = SearchSysCacheCopy1(PROCOID, PG_GETARG_DATUM(0));
    if (row != nullptr && PG_GETARG_OID(0) >= FirstNormalObjectId)
        CatalogTupleUpdate(catalog, &row->t_self, row);
    table_close(catalog, RowExclusiveLock);
    CommandCounterIncrement();
    PG_RETURN_VOID();
}

} // namespace snowflake::pg
