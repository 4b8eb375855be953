// Has every connection plan its statements again: this one now, and the others at its commit.
//
// PL/pgSQL plans an expression such as NEW.id for the type that the field had at first, and nothing
// ties that plan to the table. After the column is widened, the expression would fail in every
// connection that has run it before.
#include "pg/base/postgres.hpp"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_namespace.h"
#include "utils/inval.h"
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

} // namespace snowflake::pg
