// How the rewriting gets on with a table's indexes.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/calls.hpp"

namespace snowflake::pg {

// Whether one of the user's indexes starts with this expression.
bool leads_an_index(const RelOptInfo *rel, Node *expression);

// Whether an index or a partition key of the relation, or of one under it, may contain this call.
// The planner finds those only by the expression as it was written.
bool may_be_indexed(PlannerInfo *root, const RelOptInfo *rel, const TimeCall &time);

// The planner takes any two bounds that come from another table to select a ninth of the rows. This
// has the table's indexes price the bounds of an equality as an equality.
void price_equalities(const RelOptInfo *rel);

} // namespace snowflake::pg
