#include "pg/base/internal_schema.hpp"

#include "pg/base/catalog_rows.hpp"

extern "C" {
#include "catalog/pg_extension.h"
#include "commands/extension.h"
}

namespace snowflake::pg {

// The server's own get_extension_schema() is private before 16.
Oid extension_schema() {
    Oid schema = InvalidOid;
    for_each_catalog_row<FormData_pg_extension>(
        ExtensionRelationId, ExtensionOidIndexId, Anum_pg_extension_oid,
        get_extension_oid("snowflake", true),
        [&](const FormData_pg_extension &row, const CatalogRow &) { schema = row.extnamespace; });
    return schema;
}

} // namespace snowflake::pg
