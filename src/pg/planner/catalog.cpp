#include "pg/planner/catalog.hpp"

#include "pg/base/internal_schema.hpp"
#include "pg/state/database_layout.hpp"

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

Function look_up(Oid schema, const char *name, std::span<const Oid> arguments, const Node *layout) {
    std::array<Oid, FUNC_MAX_ARGS> types{};
    std::ranges::copy(arguments, types.begin());
    auto count = static_cast<int>(arguments.size());
    if (layout != nullptr)
        types[count++] = exprType(layout);
    return read_and_release(SearchSysCache3(PROCNAMEARGSNSP, CStringGetDatum(name),
                                            PointerGetDatum(buildoidvector(types.data(), count)),
                                            ObjectIdGetDatum(schema)));
}

// Until the update, internal functions stand beside the others, with a prefix.
Function look_up_internal(Oid home, const char *name, std::span<const Oid> arguments,
                          const Node *layout) {
    Function found = look_up(internal_schema(), name, arguments, layout);
    for (const char *prefix : {"_snowflake_", "snowflake_"})
        if (!OidIsValid(found.oid))
            found = look_up(home, psprintf("%s%s", prefix, name), arguments, layout);
    return found;
}

// Where the function cannot be had, the edge of a layout that is known now will do.
Node *call_edge(PlannerInfo *root, Oid known, const char *name,
                int64_t (core::Layout::*edge)() const, const Node *layout) {
    if (const Oid function = find_sibling(root, known, name, {}, layout); OidIsValid(function))
        return make_call(function, INT8OID, list_of({copy_of(layout)}));
    const core::Layout *fixed = known_layout(layout);
    return fixed != nullptr ? as_node(int64_constant(INT8OID, (fixed->*edge)())) : nullptr;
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
    const Function ours = read_and_release(SearchSysCache1(PROCOID, ObjectIdGetDatum(known)));
    const Function found = std::string_view(name).starts_with("snowflake_")
                               ? look_up(ours.schema, name, argument_types, layout)
                               : look_up_internal(ours.schema, name, argument_types, layout);
    const bool usable = OidIsValid(found.oid) &&
                        (found.owner == ours.owner || superuser_arg(found.owner)) &&
                        may_call(root, found.oid);
    return usable ? found.oid : InvalidOid;
}

const core::Layout *known_layout(const Node *layout) {
    if (layout == nullptr)
        return &database_layout();
    const Const *named = NODE_AS(Const, copy_of(layout));
    return named != nullptr && !named->constisnull ? &datum_to_layout(named->constvalue) : nullptr;
}

Oid find_twin(Oid function, const Node *layout) {
    Oid *types = nullptr;
    int count = 0;
    get_func_signature(function, &types, &count);
    return look_up(get_func_namespace(function), get_func_name(function),
                   {types, static_cast<size_t>(count)}, layout)
        .oid;
}

Node *call_last_non_id(PlannerInfo *root, Oid known, const Node *layout) {
    return call_edge(root, known, "last_non_id", &core::Layout::last_non_id, layout);
}

Node *call_last_id(PlannerInfo *root, Oid known, const Node *layout) {
    return call_edge(root, known, "last_id", &core::Layout::last_id, layout);
}

Node *compare_id(const Node *id, int16 strategy, Node *bound) {
    const Oid comparison = get_opfamily_member(INTEGER_BTREE_FAM_OID, INT8OID, INT8OID, strategy);
    Expr *clause = make_opclause(comparison, BOOLOID, false, as_expr(copy_of(id)), as_expr(bound),
                                 InvalidOid, InvalidOid);
    set_opfuncid(castNode(OpExpr, clause));
    return as_node(clause);
}

} // namespace snowflake::pg
