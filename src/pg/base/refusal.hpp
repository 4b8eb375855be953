// Why no ID can be issued. A refusal is a value, because it has three readers: the caller, the
// server log and snowflake_status.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/generator.hpp"
#include "core/generator/horizon_file.hpp"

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

// Who is asking for an ID.
struct Caller {
    const core::Layout &layout;
    bool names_layout; // else the layout is the setting's
    Oid function;      // one of the extension's, which tells us its schema
};

// These all return a palloc'd refusal.
const Refusal *make_refusal(const Refusal &refusal);
const Refusal *explain_standby();
const Refusal *explain_unset_worker_id(const core::Layout &layout);
const Refusal *explain_large_worker_id(int32 worker_id, const core::Layout &layout);
const Refusal *explain_not_issuable(const core::Layout &layout);
const Refusal *explain_step(const core::Step &step, int32 worker_id, const Caller &caller);
const Refusal *explain_file_error(const core::FileError &error, int32 worker_id,
                                  const core::Layout &layout);
const Refusal *explain_layout_change(const core::Layout &recorded, const core::Layout &setting);

[[noreturn]] void raise_refusal(const Refusal &refusal);

} // namespace snowflake::pg
