// Recognizes calls of our functions in a query.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"
#include "pg/planner/time_test.hpp"

namespace snowflake::pg {

// The support function announces each call that the planner meets. Our functions are then known by
// their support function, and told apart by their result types.
void note_call(PlannerInfo *root, Oid function, Oid support);

// False for nearly every query that calls none of them, at the cost of one comparison.
inline bool may_have_calls(const PlannerInfo *root) {
    return root->glob != nullptr && root->glob->invalItems != NIL;
}

// The node, if it calls one of our functions that has this result type.
FuncExpr *our_call(void *node, Oid result_type);

inline bool reads_time(Node *node) {
    return our_call(node, TIMESTAMPTZOID) != nullptr || our_call(node, RECORDOID) != nullptr;
}

// snowflake_timestamp(id [, layout]) or (snowflake_decode(id [, layout])).ts
struct TimeCall {
    Node *expression;
    FuncExpr *call;
    Node *id;     // a column, perhaps of a domain
    Node *layout; // the same for every row; null for the database's

    // The same expression, of another ID.
    Node *of(Node *other_id) const;

    // The time of a number, or NULL for one that the expression would raise an error for. Null if
    // find_sibling does not find the function for that.
    Node *or_null(PlannerInfo *root, Node *number) const;

    // Whether some positive bigint lies above the layout's last ID.
    bool may_be_too_wide() const;

    bool is_same(const TimeCall &other) const {
        return equal(id, other.id) && equal(layout, other.layout);
    }
};

// `table` is the place in the range table of the relation whose column the ID must be.
std::optional<TimeCall> match_time_call(PlannerInfo *root, Index table, void *node);

// A condition that compares the time of an ID, or a date or the like that is made from it, with a
// value that does not depend on the row. IS NOT NULL counts as later than -infinity.
struct TimeCondition {
    TimeCall time;
    Node *reading; // the side that has the time in it
    TimeTest test;
    Node *value;
    Node *origin = nullptr; // of date_bin
};

std::optional<TimeCondition> match_time_condition(PlannerInfo *root, Index table, void *clause);

// Whether the expression has one value throughout a scan, and may be copied.
bool is_fixed(Node *expression);

} // namespace snowflake::pg
