// Follows a value through a query, back to the columns and the calls that it comes from.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

namespace snowflake::pg {

// A query, and those around it.
struct Level {
    Query *query;
    const Level *outer;
};

const Level *level_of(const PlannerInfo *root);

struct Column {
    Oid table;
    AttrNumber number;

    bool operator==(const Column &) const = default;
};

class Origins {
public:
    // Looks through views, subqueries, unions, aggregates, CASE and the like, but through no call
    // of a function that is not the server's own.
    void add(void *expression, const Level *level);

    List *columns = NIL; // of Column
    List *calls = NIL;   // of FuncExpr

private:
    void add_all(const List *expressions, const Level *level);
    void add_call(FuncExpr *call, const Level *level);
    void add_field(Column column);
    void add_column(const Var *column, const Level *level);
    void add_output(Query *query, AttrNumber number, const Level *outer);

    List *followed_ = NIL; // the outputs, so that a recursive query ends
};

} // namespace snowflake::pg
