// Taking an ID apart, putting one together, and what a layout has room for.
#include "pg/base/postgres.hpp"

#include "pg/base/layouts.hpp"
#include "pg/base/result_row.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/state/database_layout.hpp"

namespace snowflake::pg {
namespace {

void check_field(const char *name, int32 value, int64 max, const core::Layout &layout) {
    if (value < 0 || value > max)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s %d is out of range for layout \"%s\"", name, value,
                       layout_to_cstring(layout)),
                errdetail("It must be from 0 to %lld.", static_cast<long long>(max)));
}

} // namespace

SQL_FUNCTION(snowflake_decode) {
    const core::Layout &layout = layout_argument(fcinfo, 1);
    const int64 id = PG_GETARG_INT64(0);
    if (!check_is_id(id, layout))
        return result_row<5>(fcinfo, {}, {true, true, true, true, true});
    const int32 worker_id = layout.worker_of(id);
    const bool no_datacenter = layout.datacenter_bits == 0;

    return result_row<5>(fcinfo,
                         {TimestampTzGetDatum(layout.time_of(id)), Int32GetDatum(worker_id),
                          Int32GetDatum(layout.sequence_of(id)),
                          Int32GetDatum(layout.datacenter_id(worker_id)),
                          Int32GetDatum(layout.worker_in_dc(worker_id))},
                         {false, false, false, no_datacenter, no_datacenter});
}

SQL_FUNCTION(snowflake_timestamp) {
    const core::Layout &layout = layout_argument(fcinfo, 1);
    const int64 id = PG_GETARG_INT64(0);
    fcinfo->isnull = !check_is_id(id, layout);
    PG_RETURN_TIMESTAMPTZ(layout.time_of(id));
}

SQL_FUNCTION(snowflake_make) {
    const TimestampTz ts = PG_GETARG_TIMESTAMPTZ(0);
    const int32 worker_id = PG_GETARG_INT32(1);
    const int32 sequence = PG_GETARG_INT32(2);
    const core::Layout &layout = layout_argument(fcinfo, 3);

    if (ts < layout.first_id_time() || ts > layout.last_time())
        raise_time_outside_layout(ts, layout);
    check_field("worker id", worker_id, layout.max_worker_id(), layout);
    check_field("sequence", sequence, layout.max_sequence(), layout);
    PG_RETURN_INT64(layout.make(ts, worker_id, sequence));
}

SQL_FUNCTION(snowflake_capacity) {
    const core::Layout &layout = layout_argument(fcinfo, 0);
    const double ids_per_second = static_cast<double>(layout.max_sequence() + 1) * USECS_PER_SEC /
                                  static_cast<double>(layout.tick_us());

    return result_row<6>(fcinfo,
                         {Int64GetDatum(layout.max_worker_id() + 1), Float8GetDatum(ids_per_second),
                          TimestampTzGetDatum(layout.first_time()),
                          TimestampTzGetDatum(layout_ends_at(layout)),
                          Int64GetDatum(layout.last_id()), BoolGetDatum(layout.issuable())});
}

} // namespace snowflake::pg
