#include "pg/base/users_code.hpp"

#include "pg/base/compat.hpp"

#include <utility>

extern "C" {
#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "executor/spi.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/regproc.h"
#include "utils/syscache.h"
}

namespace snowflake::pg {
namespace {

struct User {
    Oid id = InvalidOid;
    int flags = 0;
    bool operator==(const User &) const = default;
};

User current_user() {
    User user;
    GetUserIdAndSecContext(&user.id, &user.flags);
    return user;
}

User barred;
object_access_hook_type next_hook = nullptr;

void refuse_call(ObjectAccessType access, Oid catalog, Oid id, int part, void *argument) {
    if (next_hook != nullptr)
        next_hook(access, catalog, id, part, argument);
    if (access != OAT_FUNCTION_EXECUTE || current_user() != barred)
        return;
    HeapTuple row = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(id));
    const auto *function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(row));
    if (function->provolatile == PROVOLATILE_VOLATILE ||
        (id >= FirstNormalObjectId && function->prolang != ClanguageId &&
         function->prolang != INTERNALlanguageId))
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot run function %s as its table's owner", format_procedure(id)),
                errhint("Give the table, its partitions and the tables that it refers to one "
                        "owner, who may create objects in their schemas. Then call as a role that "
                        "can SET ROLE to that owner."));
}

} // namespace

void without_users_code(void (*work)(void *), void *argument) {
    [[maybe_unused]] static const bool is_hooked = [] {
        next_hook = std::exchange(object_access_hook, refuse_call);
        return true;
    }();
    const User outer = std::exchange(barred, current_user());
    PG_TRY();
    work(argument);
    PG_FINALLY();
    barred = outer;
    PG_END_TRY();
}

// (role, statements): runs them as that role, as restricted as REINDEX runs an owner's functions,
// and returns the first value of the last one. Row security hides none of the role's own rows.
// With the role 0, or one that the caller cannot become, it runs them with users' code barred.
SQL_FUNCTION(snowflake_run_as) {
    const Oid role = PG_GETARG_OID(0);
    const char *statements = text_to_cstring(PG_GETARG_TEXT_PP(1));
    const auto run = [&] {
        if (const int result = SPI_execute(statements, false, 0); result < 0)
            elog(ERROR, "could not execute \"%s\": %s", statements, SPI_result_code_string(result));
    };

    const User caller = current_user();
    MemoryContext memory = CurrentMemoryContext;
    const int level = NewGUCNestLevel();
    SPI_connect();
    if (OidIsValid(role) && compat::can_set_role(caller.id, role)) {
        SetUserIdAndSecContext(role, caller.flags | SECURITY_LOCAL_USERID_CHANGE |
                                         SECURITY_RESTRICTED_OPERATION | SECURITY_NOFORCE_RLS);
        run();
    } else {
        without_users_code(run);
    }
    const char *value = SPI_tuptable != nullptr && SPI_processed > 0
                            ? SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1)
                            : nullptr;
    value = value != nullptr ? MemoryContextStrdup(memory, value) : nullptr;
    SPI_finish();
    AtEOXact_GUC(false, level);
    SetUserIdAndSecContext(caller.id, caller.flags);

    fcinfo->isnull = value == nullptr;
    return value != nullptr ? CStringGetTextDatum(value) : 0;
}

} // namespace snowflake::pg
