// How PL/pgSQL gives values to variables and to a function's result.
#pragma once

#include "adopt/trace/statements.hpp"

namespace snowflake::pg::trace {

// A variable, or a field of one. Both are null if the name is unknown.
struct Target {
    Variable *variable = nullptr;
    Place *place = nullptr;
};

// Takes "a", "a.b" or "a[1]".
Target take_target(Body &body, Tokens &tokens);
// Takes a list of them, with commas between.
ListOf<Target> take_targets(Body &body, Tokens &tokens);

void assign(Body &body, const Target &target, const Value &value);
// As INTO does.
void assign_row(Body &body, ListOf<Target> targets, ListOf<Value> row);

void return_value(Body &body, const Value &value);
// As RETURN QUERY does, which converts nothing.
void return_row(Body &body, ListOf<Value> row);

} // namespace snowflake::pg::trace
