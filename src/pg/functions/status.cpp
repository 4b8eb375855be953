// The row of snowflake_status. It never raises an error, and changes nothing.
#include "pg/base/postgres.hpp"

#include "pg/base/internal_schema.hpp"
#include "pg/base/layouts.hpp"
#include "pg/base/result_row.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/issue/status.hpp"

#include <new>

extern "C" {
#include "catalog/pg_proc.h"
#include "catalog/pg_type_d.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
}

namespace snowflake::pg {
namespace {

NullableDatum value(Datum datum) {
    return {datum, false};
}
constexpr NullableDatum null_value{0, true};

NullableDatum text_value(const char *text) {
    return text == nullptr ? null_value : value(CStringGetTextDatum(text));
}

NullableDatum time_value(int64 unix_ms) {
    return unix_ms == core::no_time ? null_value
                                    : value(TimestampTzGetDatum(to_timestamptz(unix_ms)));
}

NullableDatum interval_value(int64 duration_us) {
    auto *interval = static_cast<Interval *>(palloc0(sizeof(Interval)));
    interval->time = duration_us;
    return value(IntervalPGetDatum(interval));
}

NullableDatum array_value(const core::WorkerIds &ids) {
    std::array<Datum, core::max_worker_count> elements{};
    std::transform(ids.begin(), ids.end(), elements.begin(),
                   [](int32 id) { return Int32GetDatum(id); });
    return value(PointerGetDatum(
        construct_array(elements.data(), ids.size(), INT4OID, sizeof(int32), true, TYPALIGN_INT)));
}

Datum form_row(FunctionCallInfo fcinfo, const Status &status, const core::Layout &layout) {
    int64 ids_issued = 0;
    int64 last_issued_ms = core::no_time;
    for (const core::Slot *slot : status.slots) {
        if (slot == nullptr || slot->ids_issued() <= 0)
            continue;
        ids_issued += slot->ids_issued();
        last_issued_ms = std::max<int64>(last_issued_ms, slot->last_ms());
    }
    const auto total = [&](std::atomic<int64_t> core::Counters::*counter) {
        int64 sum = 0;
        for (const core::Slot *slot : status.slots)
            sum += slot != nullptr ? (slot->counters.*counter).load() : 0;
        return sum;
    };

    const std::array columns{
        text_value(status.state),
        text_value(status.detail),
        status.worker_id == unset_worker_id ? null_value : value(Int32GetDatum(status.worker_id)),
        text_value(worker_source_name()),
        value(layout_to_datum(layout)),
        time_value(layout.last_ms()),
        time_value(last_issued_ms),
        time_value(status.persisted_until_ms),
        time_value(status.registry_until_ms),
        interval_value(status.clock_behind_ms * usecs_per_ms),
        value(Int64GetDatum(ids_issued)),
        value(Int64GetDatum(total(&core::Counters::sequence_waits))),
        value(Int64GetDatum(total(&core::Counters::clock_waits))),
        value(Int64GetDatum(total(&core::Counters::clock_refusals))),
        value(Int64GetDatum(total(&core::Counters::clock_leaps))),
        value(Int64GetDatum(total(&core::Counters::persists))),
        interval_value(total(&core::Counters::persist_us)),
        array_value(status.worker_ids),
        value(Int64GetDatum(total(&core::Counters::clock_switches))),
    };

    std::array<Datum, columns.size()> values{};
    std::array<bool, columns.size()> nulls{};
    for (size_t i = 0; i < columns.size(); i++) {
        values[i] = columns[i].value;
        nulls[i] = columns[i].isnull;
    }
    return result_row(fcinfo, values, nulls);
}

// The catalog of 0.1.0 has fewer.
void check_columns(FunctionCallInfo fcinfo) {
    constexpr int columns = 19;
    TupleDesc row = nullptr;
    if (get_call_result_type(fcinfo, nullptr, &row) != TYPEFUNC_COMPOSITE || row->natts != columns)
        ask_for_update();
}

} // namespace

SQL_FUNCTION(snowflake_read_status) {
    // PUBLIC may execute this function, so that a grant on the view is all that a reader needs.
    check_columns(fcinfo);
    const Oid schema = extension_schema();
    const char *view = "snowflake_status";
    if (pg_class_aclcheck(get_relname_relid(view, schema), GetUserId(), ACL_SELECT) != ACLCHECK_OK)
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_VIEW, view);

    // The row says what a call of this one would do.
    const Oid nextval =
        GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("snowflake_nextval"),
                        PointerGetDatum(buildoidvector(nullptr, 0)), ObjectIdGetDatum(schema));
    auto *status = new (palloc(sizeof(Status))) Status;
    inspect(*status, nextval);
    return form_row(fcinfo, *status, status->layout);
}

} // namespace snowflake::pg
