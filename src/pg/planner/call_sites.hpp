// Finds the columns that a call has to do with. A support function is shown only the call's
// arguments, so the rest must be found in the query.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/origins.hpp"

namespace snowflake::pg {

// For a call of one of our functions.
bool names_layout(const FuncExpr *call);

// Whether it is snowflake_min_id, snowflake_make or the like, with no layout.
bool makes_id(FuncExpr *call);

// The columns that the call's first argument comes from.
List *columns_read_by(PlannerInfo *root, const FuncExpr *call);

// The columns with which the result of any call that makes_id is compared, or in which it is
// stored.
List *columns_meeting_made_ids(PlannerInfo *root);

} // namespace snowflake::pg
