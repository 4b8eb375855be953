#include "pg/planner/calls.hpp"

#include "pg/planner/catalog.hpp"

extern "C" {
#include "access/transam.h"
#include "common/int.h"
#include "optimizer/clauses.h"
#include "optimizer/planmain.h"
#include "parser/scansup.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

Oid support_function = InvalidOid;

bool may_be_copied(Node *expression) {
    return !contain_volatile_functions(expression) && !contain_subplans(expression);
}

// A semi-join counts as one, since it too limits where a column may be used.
bool has_outer_join(Node *tree) {
    if (const FromExpr *from = NODE_AS(FromExpr, tree))
        return std::ranges::any_of(each(from->fromlist), has_outer_join);
    const JoinExpr *join = NODE_AS(JoinExpr, tree);
    return join != nullptr && (join->jointype != JOIN_INNER || has_outer_join(join->larg) ||
                               has_outer_join(join->rarg));
}

Node *contents_of_placeholder(Node *node) {
    const PlaceHolderVar *placeholder = NODE_AS(PlaceHolderVar, node);
    return placeholder != nullptr ? replace_nodes(placeholder->phexpr, contents_of_placeholder)
                                  : nullptr;
}

// The planner wraps a view's column in a placeholder where an outer join may make it NULL, and
// under grouping sets. If no outer join is left, a row's placeholders equal their contents.
Node *without_placeholders(const PlannerInfo *root, Node *expression) {
    const bool unwrap = root->glob->lastPHId > 0 && !contain_subplans(expression) &&
                        !has_outer_join(as_node(root->parse->jointree));
    return unwrap ? replace_nodes(expression, contents_of_placeholder) : expression;
}

const char *constant_text(Node *node) {
    const Const *constant = NODE_AS(Const, node);
    return constant == nullptr || constant->constisnull ? nullptr
                                                        : TextDatumGetCString(constant->constvalue);
}

// If `node` calls one of these functions, it moves on to that call's argument at `position`.
FuncExpr *peel(Node *&node, std::initializer_list<Oid> functions, int position) {
    FuncExpr *call = NODE_AS(FuncExpr, node);
    if (call == nullptr || std::ranges::count(functions, call->funcid) == 0)
        return nullptr;
    node = nth(call->args, position);
    return call;
}

bool is_whole_days(const char *unit) {
    char *lower = downcase_truncate_identifier(unit, static_cast<int>(strlen(unit)), false);
    constexpr std::array units{DTK_DAY,  DTK_WEEK,   DTK_MONTH,   DTK_QUARTER,
                               DTK_YEAR, DTK_DECADE, DTK_CENTURY, DTK_MILLENNIUM};
    int value = 0;
    return DecodeUnits(0, lower, &value) == UNITS && std::ranges::count(units, value) > 0;
}

// The stride of date_bin in microseconds, or 0 if it is no constant, or one that could fail.
int64 constant_stride(Node *node) {
    const Const *constant = NODE_AS(Const, node);
    if (constant == nullptr || constant->constisnull)
        return 0;
    const Interval &stride = *DatumGetIntervalP(constant->constvalue);
    int64 us = 0;
    const bool overflows = pg_mul_s64_overflow(stride.day, USECS_PER_DAY, &us) ||
                           pg_add_s64_overflow(us, stride.time, &us);
    return overflows || stride.month != 0 ? 0 : std::max<int64>(us, 0);
}

// Takes the steps of a test off `node`, from the outside in. The search for bounds needs a reading
// that never falls while one known zone keeps its offset, so any other gives no test.
std::optional<TimeTest> peel_test(Node *&node, Node *&origin) {
    TimeTest test;
    Node *zone = nullptr;
    test.date = peel(node, {F_DATE_TIMESTAMPTZ, F_DATE_TIMESTAMP}, 0) != nullptr;

    const FuncExpr *truncation = peel(node,
                                      {F_DATE_TRUNC_TEXT_TIMESTAMP, F_DATE_TRUNC_TEXT_TIMESTAMPTZ,
                                       F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT},
                                      1);
    if (truncation != nullptr) {
        test.unit = constant_text(nth(truncation->args, 0));
        if (test.unit == nullptr)
            return std::nullopt;
        if (list_length(truncation->args) > 2)
            zone = nth(truncation->args, 2);
    } else if (const FuncExpr *bin = peel(node,
                                          {F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP,
                                           F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ},
                                          1)) {
        test.bin_us = constant_stride(nth(bin->args, 0));
        origin = nth(bin->args, 2);
        if (test.bin_us == 0 || !is_fixed(origin) ||
            (test.date && bin->funcresulttype == TIMESTAMPTZOID))
            return std::nullopt;
    }

    if (const FuncExpr *at_zone = peel(node, {F_TIMEZONE_TEXT_TIMESTAMPTZ}, 1)) {
        test.local = true;
        zone = nth(at_zone->args, 0);
    } else {
        test.local = peel(node, {F_TIMESTAMP_TIMESTAMPTZ}, 0) != nullptr;
    }

    if (zone != nullptr) {
        test.zone = constant_text(zone);
        if (test.zone == nullptr || pg_tzset(test.zone) == nullptr)
            return std::nullopt;
    }
    // The date of a truncated timestamptz is read in the session's zone, at that earlier time.
    if (test.date && !test.local && test.unit != nullptr &&
        (zone != nullptr || !is_whole_days(test.unit)))
        return std::nullopt;
    return test;
}

// To compare a local reading with a timestamptz, the server places it in the session's zone. That
// keeps the order of that zone's own dates, and of nothing else.
bool keeps_order(const TimeTest &test, Oid value_type) {
    return value_type != TIMESTAMPTZOID || test.type() == TIMESTAMPTZOID ||
           (test.date && test.zone == nullptr);
}

std::optional<TimeCondition> match_side(PlannerInfo *root, Index table, const OpExpr *comparison,
                                        int side) {
    Node *reading = without_placeholders(root, nth(comparison->args, side));
    Node *value = nth(comparison->args, 1 - side);

    Node *inner = reading;
    Node *origin = nullptr;
    std::optional<TimeTest> test = peel_test(inner, origin);
    const std::optional<TimeCall> time = match_time_call(root, table, inner);
    if (!test || !time)
        return std::nullopt;

    const int strategy = get_op_opfamily_strategy(comparison->opno, datetime_operators());
    if (strategy == InvalidStrategy || !keeps_order(*test, getBaseType(exprType(value))) ||
        !may_be_copied(value) || bms_is_member(static_cast<int>(table), pull_varnos(root, value)))
        return std::nullopt;
    test->strategy = side == 0 ? strategy : BTMaxStrategyNumber + 1 - strategy;
    return TimeCondition{*time, reading, *test, value, origin};
}

} // namespace

void note_call(PlannerInfo *root, Oid function, Oid support) {
    support_function = support;
    // The plan may no longer call the function, but must be made anew if its privileges change.
    // This is also what may_have_calls sees.
    record_plan_function_dependency(root, function);
}

FuncExpr *our_call(void *node, Oid result_type) {
    FuncExpr *call = NODE_AS(FuncExpr, node);
    const bool ours = call != nullptr && call->funcresulttype == result_type && !call->funcretset &&
                      call->funcid >= FirstNormalObjectId && OidIsValid(support_function) &&
                      get_func_support(call->funcid) == support_function;
    return ours ? call : nullptr;
}

bool is_fixed(Node *expression) {
    return !contain_var_clause(expression) && may_be_copied(expression);
}

Node *TimeCall::of(Node *other_id) const {
    return replace_nodes(expression, [&](Node *node) { return node == id ? other_id : nullptr; });
}

Node *TimeCall::or_null(PlannerInfo *root, Node *number) const {
    const Oid function = find_sibling(root, call->funcid, "time_or_null", {INT8OID}, layout);
    return OidIsValid(function)
               ? make_call(function, TIMESTAMPTZOID, list_of({copy_of(number), copy_of(layout)}))
               : nullptr;
}

bool TimeCall::may_be_too_wide() const {
    const core::Layout *known = known_layout(layout);
    return known == nullptr || known->last_id() < INT64_MAX;
}

std::optional<TimeCall> match_time_call(PlannerInfo *root, Index table, void *node) {
    node = without_placeholders(root, as_node(node));
    const FieldSelect *field = NODE_AS(FieldSelect, node);
    FuncExpr *call = field != nullptr && field->fieldnum == 1 ? our_call(field->arg, RECORDOID)
                                                              : our_call(node, TIMESTAMPTZOID);
    if (call == nullptr)
        return std::nullopt;

    Node *id = nth(call->args, 0);
    Node *layout = list_length(call->args) > 1 ? nth(call->args, 1) : nullptr;
    const RelabelType *domain = NODE_AS(RelabelType, id);
    const Var *column = NODE_AS(Var, domain != nullptr ? as_node(domain->arg) : id);
    if (column == nullptr || static_cast<Index>(column->varno) != table ||
        column->varlevelsup != 0 || !is_fixed(layout) || !may_call(root, call->funcid))
        return std::nullopt;
    return TimeCall{as_node(node), call, id, layout};
}

std::optional<TimeCondition> match_time_condition(PlannerInfo *root, Index table, void *clause) {
    if (const NullTest *test = NODE_AS(NullTest, clause)) {
        const std::optional<TimeCall> time = match_time_call(root, table, test->arg);
        if (!time || test->nulltesttype != IS_NOT_NULL)
            return std::nullopt;
        return TimeCondition{*time,
                             time->expression,
                             {.strategy = BTGreaterStrategyNumber},
                             as_node(int64_constant(TIMESTAMPTZOID, DT_NOBEGIN))};
    }
    const OpExpr *comparison = NODE_AS(OpExpr, clause);
    if (comparison == nullptr || list_length(comparison->args) != 2)
        return std::nullopt;
    const std::optional<TimeCondition> left = match_side(root, table, comparison, 0);
    return left ? left : match_side(root, table, comparison, 1);
}

} // namespace snowflake::pg
