// What a condition does with the time of an ID before it compares it with a value.
#pragma once

#include "pg/base/postgres.hpp"

extern "C" {
#include "access/stratnum.h"
#include "datatype/timestamp.h"
#include "utils/array.h"
}

namespace snowflake::pg {

// The steps are taken in the order of the members.
struct TimeTest {
    const char *zone = nullptr; // for the next two steps; null for the session's
    bool local = false;         // ::timestamp, or AT TIME ZONE
    const char *unit = nullptr; // date_trunc
    int64 bin_us = 0;           // or date_bin, with this stride
    Timestamp origin = 0;       // and this origin
    bool date = false;          // ::date
    StrategyNumber strategy = InvalidStrategy;

    bool needs_zone() const { return local || unit != nullptr || date; }
    bool is_plain() const { return !needs_zone() && bin_us == 0; }
    bool bounds_below() const { return strategy >= BTEqualStrategyNumber; }
    bool bounds_above() const { return strategy <= BTEqualStrategyNumber; }

    // The type of what is compared with the value.
    Oid type() const;
};

// A plan holds a test as an array of text, which EXPLAIN shows: {>=}, or
// {zone=Europe/Paris,timestamp,date_trunc=month,<}. The origin of date_bin need not be a constant,
// so it is given apart. It becomes the last element, in microseconds.
Node *time_test_to_array(const TimeTest &test, const Node *origin);
TimeTest time_test_from_array(ArrayType *array);

// The family of the operators that compare date, timestamp and timestamptz.
Oid datetime_operators();

} // namespace snowflake::pg
