// What a function or an operator does with a key.
#pragma once

#include "adopt/trace/flow.hpp"

namespace snowflake::pg::trace {

struct Call {
    const Node *node; // an operator's, or a function's of any kind
    Oid id;
    ListOf<Node> arguments;
    ListOf<Value> values; // of the arguments
    bool stored;
};

Value read_call(Flow &flow, const Call &call);

} // namespace snowflake::pg::trace
