// Which layout a table's column holds.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/origins.hpp"

namespace snowflake::pg {

// The column's default, or else its domain's. Null if it has none.
Node *default_of(Column column);

// The argument of a call that issues an ID. Null if it has none, or one that is no constant.
const Const *constant_layout(const FuncExpr *call);

// The constant that the column's default passes to snowflake_nextval. If the default issues no ID,
// this asks the column's domain, the key that it refers to, and the table that it is a partition
// of. Null if none names a layout. The plan is made anew when any of those tables changes.
const Const *layout_named_by(PlannerInfo *root, Column column);

} // namespace snowflake::pg
