// Reads a table in the order of its IDs' times, where some rows may have no time.
//
// Those rows sort before or after all others, which is not where an index on the ID has them. So
// the table is scanned once for each range of the column, and the scans are run in the right order.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// A path in the order that the query wants, if that begins with a time and its ID. Otherwise null.
Path *scan_range_by_range(PlannerInfo *root, RelOptInfo *table);

} // namespace snowflake::pg
