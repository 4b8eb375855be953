// Finds the functions and operators that a rewritten expression calls.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// Whether the user may execute the function. A rewriting must neither get round a revoked EXECUTE,
// nor fail on one that the query as written does not need. `root` may be null.
bool may_call(PlannerInfo *root, Oid function);

// The extension's function with this name and these arguments, found beside `known`, which is
// another of them. The search path plays no part. InvalidOid if the user may not call it, or if it
// is missing: pg_upgrade restores our functions one by one, and may plan expressions in between.
Oid find_sibling(PlannerInfo *root, Oid known, const char *name,
                 std::initializer_list<Oid> argument_types, const Node *layout);

// `id` compared with `bound` by one of bigint's own operators, which a B-tree strategy names.
Node *compare_id(const Node *id, int16 strategy, Node *bound);

} // namespace snowflake::pg
