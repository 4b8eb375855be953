// Who may call the functions behind the monitoring views.
#include "pg/base/privileges.hpp"

extern "C" {
#include "catalog/pg_proc.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace snowflake::pg {
namespace {

bool has_own_grant(Oid function) {
    HeapTuple entry = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (!HeapTupleIsValid(entry))
        elog(ERROR, "cache lookup failed for function %u", function);
    bool is_null = false;
    const Datum stored = SysCacheGetAttr(PROCOID, entry, Anum_pg_proc_proacl, &is_null);
    Acl *grants = is_null ? make_empty_acl() : DatumGetAclPCopy(stored);
    ReleaseSysCache(entry);

    return std::ranges::any_of(std::span(ACL_DAT(grants), ACL_NUM(grants)),
                               [](const AclItem &grant) {
                                   return grant.ai_grantee != ACL_ID_PUBLIC &&
                                          (ACLITEM_GET_PRIVS(grant) & ACL_EXECUTE) != 0 &&
                                          has_privs_of_role(GetUserId(), grant.ai_grantee);
                               });
}

bool may_select(Oid schema, const char *view) {
    const Oid found = view != nullptr ? get_relname_relid(view, schema) : InvalidOid;
    return OidIsValid(found) && pg_class_aclcheck(found, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
}

} // namespace

void require_own_grant(Oid function, const char *view) {
    if (!superuser() && !has_own_grant(function) && !may_select(get_func_namespace(function), view))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for function %s", get_func_name(function)),
                errhint("Members of pg_monitor may call it, and roles that were granted EXECUTE by "
                        "name."));
}

} // namespace snowflake::pg
