// The least that an ordinary Snowflake generator does: read the clock, and swap one word. It keeps
// no promise, is built only by the benchmark, and is never installed.
#include "pg/base/postgres.hpp"

#include <ctime>

extern "C" {
PG_MODULE_MAGIC;
}

SQL_FUNCTION(bench_limit) {
    static std::atomic<int64> word = 0;

    int64 last = word.load();
    timespec now; // NOLINT(cppcoreguidelines-pro-type-member-init): filled below
    clock_gettime(CLOCK_REALTIME, &now);
    const int64 next = std::max(last + 1, int64{now.tv_sec} << 30 | now.tv_nsec);
    word.compare_exchange_strong(last, next);
    PG_RETURN_INT64(next);
}
