// Times to the microsecond, and their relation to the generator's Unix milliseconds.
#pragma once

#include <cstdint>

namespace snowflake::core {

// Microseconds since 2000-01-01 UTC, which is exactly PostgreSQL's timestamptz. Counting from 1970
// would overflow within the life of the longest layouts. The two extremes stand for the infinities.
using Timestamp = int64_t;

inline constexpr int64_t us_per_ms = 1000;
inline constexpr int64_t ms_per_hour = 3'600'000;
inline constexpr int64_t us_per_hour = ms_per_hour * us_per_ms;

// In Unix milliseconds: Timestamp 0, the first time that timestamptz holds (in 4714 BC), and the
// first that it does not (294277-01-01).
inline constexpr int64_t timestamptz_epoch_ms = 946684800000;
inline constexpr int64_t timestamptz_start_ms = -210866803200000;
inline constexpr int64_t timestamptz_end_ms = 9224318016000000;

// A time that timestamptz cannot hold becomes an infinity. No layout reaches that far.
constexpr Timestamp to_timestamptz(int64_t unix_ms) {
    if (unix_ms < timestamptz_start_ms)
        return INT64_MIN;
    if (unix_ms >= timestamptz_end_ms)
        return INT64_MAX;
    return (unix_ms - timestamptz_epoch_ms) * us_per_ms;
}

// The last millisecond at or before a time. The infinities come out beyond every layout's life.
constexpr int64_t floor_unix_ms(Timestamp time) {
    return time / us_per_ms - (time % us_per_ms < 0 ? 1 : 0) + timestamptz_epoch_ms;
}

// The 0 to 999 microseconds that floor_unix_ms drops.
constexpr int us_past_ms(Timestamp time) {
    return static_cast<int>((time % us_per_ms + us_per_ms) % us_per_ms);
}

// For `earlier` <= `later`. The result is unsigned because the whole of timestamptz is too long for
// an int64_t.
constexpr uint64_t us_between(Timestamp earlier, Timestamp later) {
    return static_cast<uint64_t>(later) - static_cast<uint64_t>(earlier);
}

} // namespace snowflake::core
