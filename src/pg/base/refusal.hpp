// Why no ID can be issued. A refusal is a value, because it has three readers: the caller, the
// server log and snowflake_status.
#pragma once

#include "pg/base/postgres.hpp"

#include <new>

namespace snowflake::pg {

inline constexpr int errcode_clock_behind = MAKE_SQLSTATE('S', 'F', '0', '0', '1');
inline constexpr int errcode_clock_leapt = MAKE_SQLSTATE('S', 'F', '0', '0', '2');
inline constexpr int errcode_no_worker_id = MAKE_SQLSTATE('S', 'F', '0', '0', '3');
inline constexpr int errcode_layout_changed = MAKE_SQLSTATE('S', 'F', '0', '0', '4');

// Who else is refused for the same cause.
enum class Scope : uint8_t {
    caller,   // perhaps no one, so it is not worth an alert
    database, // all who use the worker id in this database
    worker,   // all who use the worker id
};

struct Refusal {
    int sqlstate;
    const char *message;
    const char *detail;
    const char *hint; // each line is either prose, or SQL that works as pasted
    Scope scope = Scope::caller;
};

// Returns a palloc'd copy.
inline const Refusal *make_refusal(const Refusal &refusal) {
    return new (palloc(sizeof refusal)) Refusal(refusal);
}

[[noreturn]] inline void raise_refusal(const Refusal &refusal) {
    ereport(ERROR, errcode(refusal.sqlstate), errmsg("%s", refusal.message),
            errdetail("%s", refusal.detail), errhint("%s", refusal.hint));
}

} // namespace snowflake::pg
