// Rewrites the conditions on a UNION ALL of tables.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// The planner meets a union's members only after it has handed out the query's conditions.
void rewrite_union_conditions(PlannerInfo *root, const RelOptInfo *member);

} // namespace snowflake::pg
