// Bounds whose value comes from another table.
//
// Such bounds are worth having in a scan that is repeated for each row of that table. In a join's
// filter, some would be searched for anew for every pair of rows. So those are only offered: the
// condition stays as it was written, and the bounds are withdrawn from everything but that scan.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// Marks a comparison of an ID with a bound as one that the query does not need.
void offer(Node *bound);

// For every relation, once its scans have been planned.
void withdraw_offers(RelOptInfo *rel);

// The planner takes any two bounds that come from another table to select a ninth of the rows. This
// has the table's indexes price the bounds of an equality as an equality.
void price_equalities(const RelOptInfo *rel);

} // namespace snowflake::pg
