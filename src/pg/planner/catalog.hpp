// Finds the functions and operators that a rewritten expression calls.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/layout/layout.hpp"
#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// Whether the user may execute the function. A rewriting must neither get round a revoked EXECUTE,
// nor fail on one that the query as written does not need. `root` may be null.
bool may_call(PlannerInfo *root, Oid function);

// The extension's function with this name and these arguments. A documented one, whose name begins
// with snowflake_, is found beside `known`, which is another such, and any other in the internal
// schema. InvalidOid if the user may not call it, or if it is missing: some are before the update,
// and pg_upgrade restores them one by one and plans expressions in between.
Oid find_sibling(PlannerInfo *root, Oid known, const char *name,
                 std::initializer_list<Oid> argument_types, const Node *layout);

// What a call's optional last argument stands for, or null if that is not known while planning.
const core::Layout *known_layout(const Node *layout);

// The function that is like `function`, but takes a layout last. InvalidOid if it is missing.
Oid find_twin(Oid function, const Node *layout);

// snowflake_internal.last_non_id([layout]) and last_id([layout]), between which a layout's IDs lie.
// Null only if the layout is not known yet.
Node *call_last_non_id(PlannerInfo *root, Oid known, const Node *layout);
Node *call_last_id(PlannerInfo *root, Oid known, const Node *layout);

// `id` compared with `bound` by one of bigint's own operators, which a B-tree strategy names.
Node *compare_id(const Node *id, int16 strategy, Node *bound);

} // namespace snowflake::pg
