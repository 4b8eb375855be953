// Between the core's Unix milliseconds and timestamptz.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/layout/layout_check.hpp"

extern "C" {
#include "utils/timestamp.h"
}

namespace snowflake::pg {

inline constexpr int64_t usecs_per_ms = 1000;
inline constexpr int64_t postgres_epoch_ms =
    int64_t{POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE} * SECS_PER_DAY * 1000;

static_assert(core::timestamptz_end_ms == END_TIMESTAMP / usecs_per_ms + postgres_epoch_ms);

// A time that timestamptz cannot hold becomes an infinity. No layout reaches that far.
inline TimestampTz to_timestamptz(int64_t unix_ms) {
    if (unix_ms < MIN_TIMESTAMP / usecs_per_ms + postgres_epoch_ms)
        return DT_NOBEGIN;
    if (unix_ms >= core::timestamptz_end_ms)
        return DT_NOEND;
    return (unix_ms - postgres_epoch_ms) * usecs_per_ms;
}

// The last millisecond at or before ts. The infinities come out beyond every layout's life.
inline int64_t floor_unix_ms(TimestampTz ts) {
    return ts / usecs_per_ms - (ts % usecs_per_ms < 0 ? 1 : 0) + postgres_epoch_ms;
}

// The first millisecond at or after ts.
inline int64_t ceil_unix_ms(TimestampTz ts) {
    return floor_unix_ms(ts) + (ts % usecs_per_ms != 0 ? 1 : 0);
}

// For messages: palloc'd, in ISO style and the session's time zone. Any number will do.
inline char *unix_ms_to_cstring(int64_t unix_ms) {
    const TimestampTz ts = to_timestamptz(unix_ms);
    if (TIMESTAMP_NOT_FINITE(ts))
        return psprintf("Unix millisecond %lld", static_cast<long long>(unix_ms));
    return pstrdup(timestamptz_to_str(ts));
}

} // namespace snowflake::pg
