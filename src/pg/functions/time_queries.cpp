// Searching by time on a column of IDs.
#include "pg/base/postgres.hpp"

#include "core/layout/time_bounds.hpp"
#include "pg/base/layouts.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/state/database_layout.hpp"

namespace snowflake::pg {
namespace {

// From the arguments (since, until [, layout]).
core::IdRange range_argument(FunctionCallInfo fcinfo, int position) {
    return core::id_range(layout_argument(fcinfo, position + 2), PG_GETARG_TIMESTAMPTZ(position),
                          PG_GETARG_TIMESTAMPTZ(position + 1));
}

} // namespace

SQL_FUNCTION(snowflake_min_id) {
    PG_RETURN_INT64(core::min_id(layout_argument(fcinfo, 1), PG_GETARG_TIMESTAMPTZ(0)));
}

SQL_FUNCTION(snowflake_max_id) {
    PG_RETURN_INT64(core::max_id(layout_argument(fcinfo, 1), PG_GETARG_TIMESTAMPTZ(0)));
}

SQL_FUNCTION(snowflake_range_first) {
    PG_RETURN_INT64(range_argument(fcinfo, 0).first);
}

SQL_FUNCTION(snowflake_range_last) {
    PG_RETURN_INT64(range_argument(fcinfo, 0).last);
}

// Like any other test of a time, this is NULL for a number in the first hour.
SQL_FUNCTION(snowflake_in_range) {
    const int64 id = PG_GETARG_INT64(0);
    const core::Layout &layout = layout_argument(fcinfo, 3);
    fcinfo->isnull = layout.holds(id) && !layout.is_id(id);
    PG_RETURN_BOOL(range_argument(fcinfo, 1).contains(id));
}

SQL_FUNCTION(snowflake_last_non_id) {
    PG_RETURN_INT64(layout_argument(fcinfo, 0).last_non_id());
}

SQL_FUNCTION(snowflake_last_id) {
    PG_RETURN_INT64(layout_argument(fcinfo, 0).last_id());
}

SQL_FUNCTION(snowflake_time_or_null) {
    const int64 number = PG_GETARG_INT64(0);
    const core::Layout &layout = layout_argument(fcinfo, 1);
    if (!layout.is_id(number))
        PG_RETURN_NULL();
    PG_RETURN_TIMESTAMPTZ(layout.time_of(number));
}

} // namespace snowflake::pg
