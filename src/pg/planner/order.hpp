// A higher ID never has an earlier time, so an index on the ID gives the order of the time.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// ORDER BY snowflake_timestamp(id) becomes ORDER BY id.
void rewrite_order(PlannerInfo *root, const RelOptInfo *table);

// max(snowflake_timestamp(id)) becomes snowflake_timestamp(max(id)), and min likewise.
void rewrite_extremes(PlannerInfo *root, const RelOptInfo *table);

} // namespace snowflake::pg
