// Errors as numbers and as text.
#include "c/boundary.hpp"

#include <cstdio>

namespace snowflake::c {
namespace {

// A fixed buffer, so that reporting an error needs no memory.
thread_local std::array<char, 2048> last_error{};

int number_of(Cause cause) {
    switch (cause) {
    case Cause::bad_argument:
        return SNOWFLAKE_BAD_ARGUMENT;
    case Cause::clock_behind:
        return SNOWFLAKE_CLOCK_BEHIND;
    case Cause::clock_leapt:
        return SNOWFLAKE_CLOCK_LEAPT;
    case Cause::outside_life:
        return SNOWFLAKE_OUTSIDE_LIFE;
    case Cause::worker_in_use:
        return SNOWFLAKE_WORKER_IN_USE;
    case Cause::no_worker_id:
        return SNOWFLAKE_NO_WORKER_ID;
    case Cause::forked:
        return SNOWFLAKE_FORKED;
    case Cause::file_error:
        return SNOWFLAKE_FILE_ERROR;
    case Cause::damaged_file:
        return SNOWFLAKE_DAMAGED_FILE;
    }
    return SNOWFLAKE_SYSTEM_ERROR;
}

int note(int error, const char *text) {
    (void)std::snprintf(last_error.data(), last_error.size(), "%s", text);
    return error;
}

} // namespace

int report(const std::exception &exception) {
    if (const auto *error = dynamic_cast<const Error *>(&exception))
        return note(number_of(error->cause()), error->what());
    if (dynamic_cast<const std::bad_alloc *>(&exception) != nullptr)
        return note(SNOWFLAKE_NO_MEMORY, "out of memory.");
    return note(SNOWFLAKE_SYSTEM_ERROR, exception.what());
}

void throw_null_argument(const char *name) {
    throw Error(Cause::bad_argument, std::string{"argument \""} + name + "\" is null.");
}

} // namespace snowflake::c

const char *snowflake_last_error() {
    return snowflake::c::last_error.data();
}

const char *snowflake_error_name(int error) {
    static constexpr std::array names{"ok",           "bad_argument", "clock_behind",
                                      "clock_leapt",  "outside_life", "worker_in_use",
                                      "no_worker_id", "forked",       "file_error",
                                      "damaged_file", "no_memory",    "system_error"};
    static_assert(names.size() == SNOWFLAKE_SYSTEM_ERROR + 1);
    return static_cast<size_t>(error) < names.size() ? names[error] : "unknown";
}
