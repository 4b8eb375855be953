// Makes snowflake_decode in FROM as cheap as the columns that the query uses.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// A function in FROM is scanned anew for each row, through a store of tuples, and hides the ID from
// the conditions on its columns. This puts _snowflake_decode_row in the place of `decode` there.
// That is an SQL function, which the planner inlines, so that each column becomes an expression of
// the ID. Returns whether it has changed any call.
bool inline_decode_in_from(PlannerInfo *root, Oid decode);

} // namespace snowflake::pg
