// Finds the user's own indexes on our functions, which a rewriting must not hide.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/calls.hpp"

namespace snowflake::pg {

// Whether one of the user's indexes starts with this expression.
bool leads_an_index(const RelOptInfo *rel, Node *expression);

// Whether an index or a partition key of the relation, or of one under it, may contain this call.
// The planner finds those only by the expression as it was written.
bool may_be_indexed(PlannerInfo *root, const RelOptInfo *rel, const TimeCall &time);

} // namespace snowflake::pg
