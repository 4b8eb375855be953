// The schema of the extension's internal objects.
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {

// InvalidOid, or a stranger's schema, in a database that still has the catalog of 0.1.0 or 0.2.0.
inline Oid internal_schema() {
    return get_namespace_oid("snowflake_internal", true);
}

// The schema that the user chose, or InvalidOid if the extension is not there.
Oid extension_schema();

inline bool is_internal(Oid function) {
    return get_func_namespace(function) == internal_schema();
}

// For what this library cannot do between the restart and the update. The message names the command
// too, since the adoption of 0.1.0 passes on nothing else.
[[noreturn]] inline void ask_for_update() {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("this database awaits ALTER EXTENSION snowflake UPDATE"),
            errdetail("The extension's objects in it are older than the library."),
            errhint("Run ALTER EXTENSION snowflake UPDATE."));
}

} // namespace snowflake::pg
