// To decode a number that is negative or too wide is an error. But a query that only compares,
// sorts or aggregates times passes over such a number, whichever plan it gets.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// The expression, with NULL for the time of any such number in a column of `rel`.
Node *passing_over_non_ids(PlannerInfo *root, const RelOptInfo *rel, void *expression);

// Does that to the arguments of the query's aggregates.
void pass_over_non_ids_in_aggregates(PlannerInfo *root, const RelOptInfo *rel);

} // namespace snowflake::pg
