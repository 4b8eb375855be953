// Analyzes the statements of a function's body, with the server's own parser. It runs none.
#pragma once

#include "adopt/trace/flow.hpp"
#include "adopt/trace/tokens.hpp"

extern "C" {
#include "parser/parse_node.h"
}

namespace snowflake::pg::trace {

struct Variable {
    const char *name;
    Place *place;
    ListOf<Variable> fields{}; // of a record or a cursor, as it was last filled

    Variable *field(const char *wanted) const;
};

struct Body {
    Flow &flow;
    const Signature &signature;
    QueryEnvironment *transition_tables = nullptr;
    ListOf<Variable> variables{};
    ListOf<Place> numbered{};    // $1 and so on
    ListOf<const char> labels{}; // what a variable's name may be qualified with
    bool variables_hide_columns = false;
    bool makes_tables = false; // which its later statements use, but the parser cannot find

    Variable *declare(const char *name, Oid type, int32 typmod = -1);
    Variable *find(const char *name) const;
    // Makes a record's fields those of a row.
    void define_fields(Variable &record, ListOf<Value> row);

    // The columns of the statement's result. If there is no telling, a hazard is noted instead,
    // about `whole`: the statement with what PL/pgSQL has around it.
    std::optional<ListOf<Value>> analyze(const char *prefix, Tokens statement, Tokens whole);
    void give_up(Tokens statement);

    // The places that the columns of the function's result go to.
    ListOf<Place> result_places() const;
    // For a function in SQL, whose last statement gives its result.
    void return_converted(ListOf<Value> row);
};

void read_sql(Body &body, Tokens source);

} // namespace snowflake::pg::trace
