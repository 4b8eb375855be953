// What snowflake_maintain_partitions must know before it removes anything: whether the clock can be
// trusted.
#include "pg/base/postgres.hpp"

#include "core/generator/leap_watch.hpp"
#include "pg/base/placeholders.hpp"
#include "pg/base/settings.hpp"
#include "pg/base/timestamps.hpp"
#include "pg/state/slots.hpp"

extern "C" {
#include "access/xact.h"
}

namespace snowflake::pg {

// The seconds by which the clock has leapt, if that is more than max_clock_leap, or else NULL.
SQL_FUNCTION(snowflake_refused_leap) {
    raise_if_lost("snowflake.max_clock_leap");
    core::SystemClock clock;
    core::LeapWatch::Reading reading =
        leap_watch().measure(clock, floor_unix_ms(GetCurrentTransactionStartTimestamp()));
    // Before the first reading, we only know that the server is no older than the boot clock.
    if (reading.is_first())
        reading.leap_ms = reading.offset_ms - floor_unix_ms(PgStartTime);
    if (max_clock_leap_ms() > 0 && reading.exceeds(max_clock_leap_ms()))
        PG_RETURN_FLOAT8(static_cast<double>(reading.leap_ms) / 1000);

    // Other readings are left to the generator, which logs and counts each leap. But a server that
    // issues no IDs must also be able to accept one, by lifting the limit.
    if (reading.is_first() || (max_clock_leap_ms() == 0 && reading.leap_ms > 0))
        leap_watch().accept(reading);
    PG_RETURN_NULL();
}

} // namespace snowflake::pg
