// Answers min and max of an ID's time from an index on the ID.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// min(snowflake_timestamp(id)) becomes the time of
//
//     min(CASE WHEN id > <the last number that is no ID> THEN id END)
//
// and max likewise. For each such aggregate the planner tries a subquery that orders by the
// argument, and skips its NULLs. That passes through here too, and is given the ID to order by.
void rewrite_extremes(PlannerInfo *root, const RelOptInfo *table);

} // namespace snowflake::pg
