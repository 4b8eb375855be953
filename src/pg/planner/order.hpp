// A higher ID never has an earlier time, so an index on the ID gives the order of the time.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// ORDER BY snowflake_timestamp(id) becomes ORDER BY id, if a condition leaves only rows that have
// a time. Otherwise the ID is added as the next key, for which ranges.hpp then finds a scan.
void rewrite_order(PlannerInfo *root, const RelOptInfo *table);

} // namespace snowflake::pg
