// Keeps exceptions and null pointers from crossing the C interface.
#pragma once

#include "c/snowflake.h"
#include "lib/snowflake.hpp"

// The text is kept so that C need not free it.
struct snowflake_layout {
    explicit snowflake_layout(const snowflake::Layout &layout)
        : value(layout), text(layout.to_string()) {}

    snowflake::Layout value;
    std::string text;
};

namespace snowflake::c {

// Notes the exception's text for this thread, and returns its number.
int report(const std::exception &exception);

// Runs the body of a C function. All that we throw is a std::exception. To catch more would stop
// the unwinding with which glibc cancels a thread, and that aborts the program.
template <typename Body>
int guarded(const Body &body) {
    try {
        body();
        return SNOWFLAKE_OK;
    } catch (const std::exception &exception) {
        return report(exception);
    }
}

[[noreturn]] void throw_null_argument(const char *name);

template <typename Value>
Value *required(Value *pointer, const char *name) {
    if (pointer == nullptr) [[unlikely]]
        throw_null_argument(name);
    return pointer;
}

// The same for a function with one result. A null `out` is refused before `compute` has any effect.
template <typename Value, typename Compute>
int answer(Value *out, const Compute &compute) {
    return guarded([&] {
        Value &result = *required(out, "out");
        result = compute();
    });
}

} // namespace snowflake::c
