// What a condition does with the time of an ID before it compares it with a value.
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "access/stratnum.h"
#include "utils/array.h"
}

namespace snowflake::pg {

// The steps are taken in the order of the members.
struct TimeTest {
    const char *zone = nullptr; // for the next two steps; null for the session's
    bool local = false;         // ::timestamp, or AT TIME ZONE
    const char *unit = nullptr; // date_trunc
    bool date = false;          // ::date
    StrategyNumber strategy = InvalidStrategy;

    bool is_plain() const { return !local && unit == nullptr && !date; }
    bool bounds_below() const { return strategy >= BTEqualStrategyNumber; }
    bool bounds_above() const { return strategy <= BTEqualStrategyNumber; }

    // The type of what is compared with the value.
    Oid type() const;
};

// A plan holds a test as an array of text, which EXPLAIN shows: {>=}, or
// {zone=Europe/Paris,timestamp,date_trunc=month,<}.
ArrayType *time_test_to_array(const TimeTest &test);
TimeTest time_test_from_array(ArrayType *array);

// The family of the operators that compare date, timestamp and timestamptz.
Oid datetime_operators();

} // namespace snowflake::pg
