#include "pg/planner/time_test.hpp"

#include "pg/planner/nodes.hpp"

extern "C" {
#include "catalog/pg_collation.h"
#include "utils/builtins.h"
#include "utils/typcache.h"
}

namespace snowflake::pg {
namespace {

// In the order of the B-tree strategies.
constexpr std::array<std::string_view, BTMaxStrategyNumber> operators{"<", "<=", "=", ">=", ">"};

constexpr std::string_view zone_prefix = "zone=";
constexpr std::string_view unit_prefix = "date_trunc=";
constexpr std::string_view bin_prefix = "date_bin=";

[[noreturn]] void raise_invalid_test() {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid test of a time"),
            errhint("This function is for the planner. Use snowflake_min_id, snowflake_max_id or "
                    "snowflake_in_range."));
}

Node *microseconds_as_text(const Node *time) {
    CoerceViaIO *text = makeNode(CoerceViaIO);
    text->arg = as_expr(
        makeRelabelType(as_expr(copy_of(time)), INT8OID, -1, InvalidOid, COERCE_EXPLICIT_CAST));
    text->resulttype = TEXTOID;
    text->resultcollid = DEFAULT_COLLATION_OID;
    text->coerceformat = COERCE_EXPLICIT_CAST;
    text->location = -1;
    return as_node(text);
}

int64 parse_int64(const char *text) {
    return DatumGetInt64(DirectFunctionCall1(int8in, CStringGetDatum(text)));
}

} // namespace

Oid TimeTest::type() const {
    if (date)
        return DATEOID;
    return local ? TIMESTAMPOID : TIMESTAMPTZOID;
}

Node *time_test_to_array(const TimeTest &test, const Node *origin) {
    ArrayExpr *array = makeNode(ArrayExpr);
    array->array_typeid = TEXTARRAYOID;
    array->array_collid = DEFAULT_COLLATION_OID;
    array->element_typeid = TEXTOID;
    array->location = -1;
    const auto add = [&](std::string_view step, const char *argument = "") {
        const Datum text = CStringGetTextDatum(psprintf("%s%s", step.data(), argument));
        array->elements = lappend(
            array->elements, makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1, text, false, false));
    };
    if (test.zone != nullptr)
        add(zone_prefix, test.zone);
    if (test.local)
        add("timestamp");
    if (test.unit != nullptr)
        add(unit_prefix, test.unit);
    if (test.bin_us != 0)
        add(bin_prefix, psprintf("%lld", static_cast<long long>(test.bin_us)));
    if (test.date)
        add("date");
    add(operators[test.strategy - 1]);
    if (origin != nullptr)
        array->elements = lappend(array->elements, microseconds_as_text(origin));
    return eval_const_expressions(nullptr, as_node(array));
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
        else if (step.starts_with(bin_prefix))
            test.bin_us = parse_int64(step.data() + bin_prefix.size());
        else if (test.bin_us != 0 && test.strategy != InvalidStrategy)
            test.origin = parse_int64(step.data());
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
