// Between the core's Unix milliseconds and timestamptz.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/layout/timestamp.hpp"

extern "C" {
#include "utils/timestamp.h"
}

namespace snowflake::pg {

using core::floor_unix_ms;
using core::to_timestamptz;

inline constexpr int64_t usecs_per_ms = core::us_per_ms;

// The core's Timestamp is a timestamptz.
static_assert(core::timestamptz_epoch_ms ==
              int64_t{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY * 1000);
static_assert(core::timestamptz_start_ms == floor_unix_ms(MIN_TIMESTAMP));
static_assert(core::timestamptz_end_ms == floor_unix_ms(END_TIMESTAMP));
static_assert(to_timestamptz(INT64_MIN) == DT_NOBEGIN && to_timestamptz(INT64_MAX) == DT_NOEND);

// For messages: palloc'd, in ISO style and the session's time zone. Any number will do.
inline char *unix_ms_to_cstring(int64_t unix_ms) {
    const TimestampTz ts = to_timestamptz(unix_ms);
    if (TIMESTAMP_NOT_FINITE(ts))
        return psprintf("Unix millisecond %lld", static_cast<long long>(unix_ms));
    return pstrdup(timestamptz_to_str(ts));
}

} // namespace snowflake::pg
