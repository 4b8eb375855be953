// The functions that a rewritten condition calls, to find which IDs pass a test of their time.
//
// They run with the query, not while it is planned, so a saved plan follows the layout and the time
// zone that are set then.
#include "pg/base/postgres.hpp"

#include "core/layout/time_bounds.hpp"
#include "pg/base/layouts.hpp"
#include "pg/planner/compat.hpp"
#include "pg/planner/time_test.hpp"
#include "pg/state/database_layout.hpp"

#include <new>
#include <numeric>

extern "C" {
#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

// A test, ready to be applied.
struct Reader {
    TimeTest test;
    Datum zone_name = 0;
    Datum unit = 0;
    pg_tz *zone = nullptr;
    Oid value_type = InvalidOid;
    FmgrInfo comparison{};

    // What the query would compare with the value, by the very functions that it would call.
    Datum read(TimestampTz time) const {
        Datum result = TimestampTzGetDatum(time);
        if (test.local) {
            result = zone != nullptr ? DirectFunctionCall2(timestamptz_zone, zone_name, result)
                                     : DirectFunctionCall1(timestamptz_timestamp, result);
            if (test.unit != nullptr)
                result = DirectFunctionCall2(timestamp_trunc, unit, result);
            if (test.bin_us != 0)
                result = bin(timestamp_bin, result);
            return test.date ? DirectFunctionCall1(timestamp_date, result) : result;
        }
        if (test.unit != nullptr)
            result = zone != nullptr
                         ? DirectFunctionCall3(timestamptz_trunc_zone, unit, result, zone_name)
                         : DirectFunctionCall2(timestamptz_trunc, unit, result);
        if (test.bin_us != 0)
            result = bin(timestamptz_bin, result);
        return test.date ? DirectFunctionCall1(timestamptz_date, result) : result;
    }

    Datum bin(PGFunction date_bin, Datum time) const {
        Interval stride{test.bin_us, 0, 0};
        return DirectFunctionCall3(date_bin, IntervalPGetDatum(&stride), time,
                                   TimestampGetDatum(test.origin));
    }
};

// Call an ID early if its reading is below the value or, for some tests, equal to it. Every ID up
// to `all` is early, and none after `any` is. The two differ only where clocks are set back across
// the value, so that early and late IDs take turns.
struct Edge {
    int64 all;
    int64 any;
};

class EdgeFinder {
public:
    EdgeFinder(Reader &reader, const core::Layout &layout, Datum value, bool equal_is_early)
        : reader_(reader), layout_(layout), value_(value), equal_is_early_(equal_is_early) {}

    Edge find() const {
        if (reader_.test.is_plain()) {
            const TimestampTz time = value_as_time();
            const bool through = equal_is_early_ || TIMESTAMP_IS_NOBEGIN(time);
            const int64 last = core::last_id_through(layout_, through ? time : time - 1);
            return {last, last};
        }
        const Edge ticks = search_ticks();
        return {last_id_of(ticks.all), last_id_of(ticks.any)};
    }

private:
    // No two offsets from UTC differ by this much, even in a zone that a user has made up.
    static constexpr pg_time_t reach_seconds = 16 * SECS_PER_DAY;

    TimestampTz value_as_time() const {
        if (reader_.value_type == DATEOID)
            return compat::date_to_timestamptz(DatumGetDateADT(value_));
        if (reader_.value_type == TIMESTAMPOID)
            return compat::local_to_timestamptz(DatumGetTimestamp(value_));
        return DatumGetTimestampTz(value_);
    }

    TimestampTz time_of(int64 tick) const { return layout_.time_of(tick << layout_.time_shift()); }

    int64 last_id_of(int64 tick) const {
        return tick < 0 ? -1 : core::last_id_through(layout_, time_of(tick));
    }

    int64 last_tick_before(pg_time_t second) const {
        if (second > timestamptz_to_time_t(time_of(layout_.max_tick())) + 1)
            return layout_.max_tick();
        return core::last_id_through(layout_, time_t_to_timestamptz(second) - 1) >>
               layout_.time_shift();
    }

    bool is_early(int64 tick) const {
        const Datum reading = reader_.read(time_of(tick));
        const int order = DatumGetInt32(FunctionCall2(&reader_.comparison, reading, value_));
        return order < 0 || (order == 0 && equal_is_early_);
    }

    // An early tick from `low` to `high` whose next one is not. `low` counts as early.
    int64 bisect(int64 low, int64 high) const {
        while (low < high) {
            const int64 middle = std::midpoint(high, low);
            if (is_early(middle))
                low = middle;
            else
                high = middle - 1;
        }
        return low;
    }

    // Between two changes of the zone's offset, readings never fall. So find one place where they
    // cross the value, and then look for others in each such stretch within reach of it.
    Edge search_ticks() const {
        const int64 crossing = bisect(-1, layout_.max_tick());
        if (!reader_.test.needs_zone())
            return {crossing, crossing};
        const pg_time_t middle = timestamptz_to_time_t(time_of(std::max<int64>(crossing, 0)));
        const pg_time_t start = middle - reach_seconds;
        const pg_time_t end = middle + reach_seconds;
        const pg_tz *zone = reader_.zone != nullptr ? reader_.zone : session_timezone;

        Edge edge{crossing, crossing};
        for (pg_time_t from = start; from < end;) {
            long before = 0;
            long after = 0;
            int is_dst = 0;
            pg_time_t change = 0;
            const int found =
                pg_next_dst_boundary(&from, &before, &is_dst, &change, &after, &is_dst, zone);
            // The server's own arithmetic assumes that clocks move by a day at most.
            if (found < 0 || (found > 0 && std::abs(after - before) > SECS_PER_DAY))
                return {last_tick_before(start), last_tick_before(end)};

            const pg_time_t until = found > 0 ? std::min(change, end) : end;
            widen(edge, last_tick_before(from), last_tick_before(until));
            from = until;
        }
        return edge;
    }

    // Takes in the stretch of the ticks after `previous`, up to `last`.
    void widen(Edge &edge, int64 previous, int64 last) const {
        if (const int64 top = std::min(last, edge.all); previous < top && !is_early(top))
            edge.all = bisect(previous, top);
        if (const int64 low = std::max(previous, edge.any); low < last && is_early(low + 1))
            edge.any = bisect(low, last);
    }

    Reader &reader_;
    const core::Layout &layout_;
    Datum value_;
    bool equal_is_early_;
};

// All that an answer depends on, besides the test.
struct Question {
    int64 value;
    core::Layout layout;
    const pg_tz *session_zone;

    bool operator==(const Question &) const = default;
};

// A filter asks the same question for every row, so each call in a plan remembers its last answer.
struct Memory {
    ArrayType *test;
    Reader reader;
    std::optional<Question> question;
    int64 answer = 0;
};

Memory *new_memory(FunctionCallInfo fcinfo) {
    auto *memory = new (palloc(sizeof(Memory))) Memory{};
    memory->test = PG_GETARG_ARRAYTYPE_P_COPY(0);

    Reader &reader = memory->reader;
    reader.test = time_test_from_array(memory->test);
    if (reader.test.unit != nullptr)
        reader.unit = CStringGetTextDatum(reader.test.unit);
    if (reader.test.zone != nullptr) {
        reader.zone_name = CStringGetTextDatum(reader.test.zone);
        reader.zone = pg_tzset(reader.test.zone);
        if (reader.zone == nullptr)
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("time zone \"%s\" not recognized", reader.test.zone));
    }

    const Oid type = get_fn_expr_argtype(fcinfo->flinfo, 1);
    reader.value_type = OidIsValid(type) ? getBaseType(type) : InvalidOid;
    const Oid comparison = get_opfamily_proc(datetime_operators(), reader.test.type(),
                                             reader.value_type, BTORDER_PROC);
    if (!OidIsValid(comparison))
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("a time can only be compared with a date, timestamp or timestamptz"));
    fmgr_info(comparison, &reader.comparison);
    return memory;
}

Memory &memory_of(FunctionCallInfo fcinfo) {
    auto *memory = static_cast<Memory *>(fcinfo->flinfo->fn_extra);
    const ArrayType *test = PG_GETARG_ARRAYTYPE_P(0);
    if (memory != nullptr && VARSIZE(test) == VARSIZE(memory->test) &&
        memcmp(test, memory->test, VARSIZE(test)) == 0)
        return *memory;

    // The planner's tests are constants. One that varies is not kept, or they would pile up.
    if (memory != nullptr)
        return *new_memory(fcinfo);
    MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);
    fcinfo->flinfo->fn_extra = memory = new_memory(fcinfo);
    MemoryContextSwitchTo(caller);
    return *memory;
}

// The arguments of a call: (test, value [, layout]).
struct Call {
    Reader &reader;
    Datum value;
    const core::Layout &layout;

    // The IDs that pass are not early by this edge...
    Edge lower() const {
        const int64 least = layout.last_non_id();
        if (!reader.test.bounds_below())
            return {least, least};
        const bool equal_is_early = reader.test.strategy == BTGreaterStrategyNumber;
        const Edge edge = EdgeFinder(reader, layout, value, equal_is_early).find();
        return {std::max(edge.all, least), std::max(edge.any, least)};
    }

    // ...and are early by this one.
    Edge upper() const {
        if (!reader.test.bounds_above())
            return {layout.last_id(), layout.last_id()};
        const bool equal_is_early = reader.test.strategy != BTLessStrategyNumber;
        return EdgeFinder(reader, layout, value, equal_is_early).find();
    }
};

template <typename Answer>
int64 answer(FunctionCallInfo fcinfo, Answer compute) {
    if (array_contains_nulls(PG_GETARG_ARRAYTYPE_P(0))) {
        fcinfo->isnull = true; // as date_bin is, if its origin is
        return 0;
    }
    Memory &memory = memory_of(fcinfo);
    const Call call{memory.reader, PG_GETARG_DATUM(1), layout_argument(fcinfo, 2)};
    const Question question{memory.reader.value_type == DATEOID ? DatumGetDateADT(call.value)
                                                                : DatumGetTimestamp(call.value),
                            call.layout, session_timezone};
    if (memory.question != question) {
        memory.answer = compute(call);
        memory.question = question;
    }
    return memory.answer;
}

} // namespace

SQL_FUNCTION(snowflake_bound_below) {
    PG_RETURN_INT64(answer(fcinfo, [](const Call &call) { return call.lower().all; }));
}

SQL_FUNCTION(snowflake_bound_through) {
    PG_RETURN_INT64(answer(fcinfo, [](const Call &call) { return call.upper().any; }));
}

SQL_FUNCTION(snowflake_bounds_are_exact) {
    const auto are_exact = [](const Call &call) {
        const Edge lower = call.lower();
        const Edge upper = call.upper();
        return lower.all == lower.any && upper.all == upper.any;
    };
    PG_RETURN_BOOL(answer(fcinfo, are_exact) != 0);
}

} // namespace snowflake::pg
