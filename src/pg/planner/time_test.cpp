#include "pg/planner/time_test.hpp"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/typcache.h"
}

namespace snowflake::pg {
namespace {

// In the order of the B-tree strategies.
constexpr std::array<std::string_view, BTMaxStrategyNumber> operators{"<", "<=", "=", ">=", ">"};

constexpr std::string_view zone_prefix = "zone=";
constexpr std::string_view unit_prefix = "date_trunc=";

[[noreturn]] void raise_invalid_test() {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid test of a time"),
            errhint("This function is for the planner. Use snowflake_min_id, snowflake_max_id or "
                    "snowflake_in_range."));
}

} // namespace

Oid TimeTest::type() const {
    if (date)
        return DATEOID;
    return local ? TIMESTAMPOID : TIMESTAMPTZOID;
}

ArrayType *time_test_to_array(const TimeTest &test) {
    std::array<Datum, 5> steps{};
    int count = 0;
    const auto add = [&](std::string_view step, const char *argument = "") {
        steps[count++] = CStringGetTextDatum(psprintf("%s%s", step.data(), argument));
    };
    if (test.zone != nullptr)
        add(zone_prefix, test.zone);
    if (test.local)
        add("timestamp");
    if (test.unit != nullptr)
        add(unit_prefix, test.unit);
    if (test.date)
        add("date");
    add(operators[test.strategy - 1]);
    return construct_array(steps.data(), count, TEXTOID, -1, false, TYPALIGN_INT);
}

TimeTest time_test_from_array(ArrayType *array) {
    Datum *steps = nullptr;
    int count = 0;
    deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &steps, nullptr, &count);

    TimeTest test;
    for (const Datum datum : std::span(steps, count)) {
        const std::string_view step = TextDatumGetCString(datum);
        if (step.starts_with(zone_prefix))
            test.zone = step.data() + zone_prefix.size();
        else if (step == "timestamp")
            test.local = true;
        else if (step.starts_with(unit_prefix))
            test.unit = step.data() + unit_prefix.size();
        else if (step == "date")
            test.date = true;
        else if (const auto *found = std::ranges::find(operators, step); found != operators.end())
            test.strategy = static_cast<StrategyNumber>(found - operators.begin() + 1);
        else
            raise_invalid_test();
    }
    if (test.strategy == InvalidStrategy)
        raise_invalid_test();
    return test;
}

Oid datetime_operators() {
    return lookup_type_cache(TIMESTAMPTZOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

} // namespace snowflake::pg
