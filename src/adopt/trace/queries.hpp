// Reads analyzed queries and expressions into the flow.
#pragma once

#include "adopt/trace/flow.hpp"

namespace snowflake::pg::trace {

// One level of a query. The outermost has none, and there a column is one of the site's host.
class Scope {
public:
    // `parameters` stand for $1 and so on. In a `stored` tree, each literal has got its type for
    // good.
    Scope(Flow &flow, ListOf<Place> parameters, bool stored)
        : _flow(flow), _parameters(parameters), _stored(stored) {}

    // Returns the columns of its result.
    ListOf<Value> read_query(const Query &query, const char *recursive_name = nullptr);
    Value read(Node *expression);

private:
    // queries.cpp
    ListOf<Value> read_level();
    ListOf<Value> read_source(const RangeTblEntry &entry);
    ListOf<Value> read_targets(List *targets);
    void store_targets(List *targets);
    Value read_column(const Var &column);
    Scope &level_above(Index levels);

    // expressions.cpp
    Value read_node(Node *node);
    Value read_any_of(List *expressions);
    Value read_parameter(const Param &parameter);
    Value read_sublink(const SubLink &link);
    Value read_row(const RowExpr &row);
    Value read_conversion(Node *conversion, Node *argument, CoercionForm form);
    template <typename Cast>
    Value read_cast(Node *node, CoercionForm Cast::*form) {
        const auto *cast = reinterpret_cast<Cast *>(node);
        return read_conversion(node, as_node(cast->arg), cast->*form);
    }
    Value read_call(Node *call, Oid id, List *arguments);

    struct Named {
        const char *name;
        ListOf<Value> columns;
    };

    Flow &_flow;
    ListOf<Place> _parameters;
    bool _stored;
    Scope *_outer = nullptr;
    const Query *_query = nullptr;
    const char *_recursive_name = nullptr;
    bool _is_second_reading = false; // of this level or of one above
    ListOf<Named> _common_tables{};
    ListOf<List> _sources{};        // the columns of each entry of the range table
    ListOf<List> _row_subqueries{}; // those of each subquery in SET (a, b) = (SELECT ...)
    ListOf<Value> _sublink{};       // those of the subquery that an IN or ANY is comparing with
};

} // namespace snowflake::pg::trace
