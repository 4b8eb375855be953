#include "pg/planner/catalog.hpp"

#include "pg/base/internal_schema.hpp"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_opfamily.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace snowflake::pg {
namespace {

struct Function {
    Oid oid = InvalidOid;
    Oid schema = InvalidOid;
    Oid owner = InvalidOid;
};

Function read_and_release(HeapTuple tuple) {
    if (!HeapTupleIsValid(tuple))
        return {};
    const auto *row = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
    const Function function{row->oid, row->pronamespace, row->proowner};
    ReleaseSysCache(tuple);
    return function;
}

} // namespace

bool may_call(PlannerInfo *root, Oid function) {
    if (compat::may_execute(function, ACL_ID_PUBLIC))
        return true;
    if (root != nullptr && root->glob != nullptr)
        root->glob->dependsOnRole = true;
    return compat::may_execute(function, GetUserId());
}

Oid find_sibling(PlannerInfo *root, Oid known, const char *name,
                 std::initializer_list<Oid> argument_types, const Node *layout) {
    std::array<Oid, FUNC_MAX_ARGS> types{};
    std::ranges::copy(argument_types, types.begin());
    auto count = static_cast<int>(argument_types.size());
    if (layout != nullptr)
        types[count++] = exprType(layout);

    const Function ours = read_and_release(SearchSysCache1(PROCOID, ObjectIdGetDatum(known)));
    const Oid schema =
        std::string_view(name).starts_with("snowflake_") ? ours.schema : internal_schema();
    const Function found = read_and_release(SearchSysCache3(
        PROCNAMEARGSNSP, CStringGetDatum(name),
        PointerGetDatum(buildoidvector(types.data(), count)), ObjectIdGetDatum(schema)));
    const bool usable = OidIsValid(found.oid) &&
                        (found.owner == ours.owner || superuser_arg(found.owner)) &&
                        may_call(root, found.oid);
    return usable ? found.oid : InvalidOid;
}

Node *compare_id(const Node *id, int16 strategy, Node *bound) {
    const Oid comparison = get_opfamily_member(INTEGER_BTREE_FAM_OID, INT8OID, INT8OID, strategy);
    Expr *clause = make_opclause(comparison, BOOLOID, false, as_expr(copy_of(id)), as_expr(bound),
                                 InvalidOid, InvalidOid);
    set_opfuncid(castNode(OpExpr, clause));
    return as_node(clause);
}

} // namespace snowflake::pg
