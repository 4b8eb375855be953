// Searching by time on a column of IDs.
#include "pg/base/postgres.hpp"

#include "core/layout/time_bounds.hpp"
#include "pg/base/layouts.hpp"
#include "pg/base/timestamps.hpp"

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

SQL_FUNCTION(snowflake_in_range) {
    PG_RETURN_BOOL(range_argument(fcinfo, 1).contains(PG_GETARG_INT64(0)));
}

} // namespace snowflake::pg
