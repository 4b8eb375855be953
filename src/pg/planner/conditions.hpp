// Rewrites conditions on the time of an ID into bounds on the ID.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// For a table in FROM, before the planner has handed out the query's conditions.
void rewrite_conditions(PlannerInfo *root, const RelOptInfo *table);

// Both lists stand for the AND of their members.
List *rewrite_clauses(PlannerInfo *root, const RelOptInfo *rel, List *clauses);

} // namespace snowflake::pg
