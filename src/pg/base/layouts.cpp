// Layouts as arguments, as values and in messages.
#include "pg/base/layouts.hpp"

#include "pg/base/timestamps.hpp"

namespace snowflake::pg {

Datum layout_to_datum(const core::Layout &layout) {
    return PointerGetDatum(memcpy(palloc(sizeof layout), &layout, sizeof layout));
}

char *layout_to_cstring(const core::Layout &layout) {
    return pstrdup(core::format_layout(layout).c_str());
}

TimestampTz layout_ends_at(const core::Layout &layout) {
    return layout.tick_unit == core::TickUnit::microsecond ? layout.last_time()
                                                           : to_timestamptz(layout.last_ms());
}

void raise_negative_id(int64 id) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("snowflake ID cannot be negative"),
            errdetail("The ID is %lld.", static_cast<long long>(id)),
            id >= -(int64{1} << 40) // more than a sequence ever counts
                ? errhint("A negative key from before adoption has no time. Pass "
                          "greatest(id, 0) to get NULL for it.")
                : errhint("It may be the unsigned ID %llu, which turns negative when it is stored "
                          "as a bigint.",
                          static_cast<unsigned long long>(id)));
}

void raise_id_outside_layout(int64 id, const core::Layout &layout) {
    if (id < 0)
        raise_negative_id(id);
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("snowflake ID is too large for layout \"%s\"", layout_to_cstring(layout)),
            errdetail("The ID is %lld, and the layout's highest is %lld.",
                      static_cast<long long>(id), static_cast<long long>(layout.last_id())),
            errhint("Pass the layout that made the ID as the last argument."));
}

void raise_time_outside_layout(TimestampTz ts, const core::Layout &layout) {
    ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
            errmsg("time %s is out of range for layout \"%s\"", timestamptz_to_str(ts),
                   layout_to_cstring(layout)),
            errdetail("The layout's IDs run from %s to %s. Its first hour holds none.",
                      pstrdup(timestamptz_to_str(layout.first_id_time())),
                      pstrdup(timestamptz_to_str(layout_ends_at(layout)))),
            errhint("Pass a layout that covers this time as the last argument."));
}

} // namespace snowflake::pg
