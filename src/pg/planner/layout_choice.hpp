// Gives a call that names no layout the one that its column's default names.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// For a support function: the call with that layout, simplified, or null if it should stay as it
// is. Raises SF004 if snowflake.layout is set to another, or if the call has columns of two
// layouts.
//
// A function that reads an ID has the columns that the ID comes from. One that makes an ID or a
// bound has those that any such value of the query is compared with or stored in.
Node *with_columns_layout(PlannerInfo *root, FuncExpr *call);

} // namespace snowflake::pg
