// Analyzes the statements of a function's body, with the server's own parser. It runs none.
#pragma once

#include "adopt/trace/flow.hpp"

extern "C" {
#include "nodes/params.h"
#include "parser/parse_node.h"
#include "parser/parser.h"
}

namespace snowflake::pg::trace {

// How the parser finds a statement's variables, and the place of each parameter that it makes.
struct Parameters {
    ParserSetupHook setup;
    void *argument;
    ListOf<Place> places;

    // For $1 and so on, which within a function in SQL also go by their names.
    static Parameters numbered(ListOf<Place> places, char *function = nullptr);
};

struct Body {
    Flow &flow;
    const Signature &signature;
    QueryEnvironment *transition_tables = nullptr;
    bool makes_relations = false; // which its later statements use, but the parser cannot find

    // The columns of the last statement's result, or nothing if some statement is not understood.
    std::optional<ListOf<Value>> analyze(const char *text, RawParseMode mode,
                                         const Parameters &parameters);
    // These raise an error if the body does not compile.
    void read_sql(const char *source);
    void read_plpgsql(const char *source);

    // As the last statement of a function in SQL does.
    void return_converted(ListOf<Value> row);
    // As RETURN QUERY does, which converts nothing.
    void return_row(ListOf<Value> row);
    // As RETURN and RETURN NEXT do.
    void return_value(const Value &value);

private:
    std::optional<ListOf<Value>> analyze(RawStmt *raw, const char *text,
                                         const Parameters &parameters);
};

} // namespace snowflake::pg::trace
