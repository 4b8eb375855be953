// Turns a value into a parameter of the plan, which is computed once.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// As if the query had said (SELECT expression). The expression must be fixed.
Node *computed_once(PlannerInfo *root, Node *expression);

// A foreign-data wrapper sends no call of a stable function to the other server, but it does send
// a parameter. This has our bounds in the conditions on a foreign table become parameters.
void send_bounds_as_parameters(RelOptInfo *foreign_table);

} // namespace snowflake::pg
