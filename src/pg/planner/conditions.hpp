// Rewrites conditions on the time of an ID into bounds on the ID.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// For a table in FROM, before the planner has handed out the query's conditions.
void rewrite_conditions(PlannerInfo *root, const RelOptInfo *table);

// For a table in a UNION ALL, which the planner meets only after that.
void rewrite_union_conditions(PlannerInfo *root, const RelOptInfo *member);

} // namespace snowflake::pg
