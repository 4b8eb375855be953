// Lines in the server log: one when a refusal begins, and one when it ends.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/base/refusal.hpp"

namespace snowflake::pg {

// One worker id's refusal, in one database or in all.
struct Alert {
    int32 worker_id = 0;
    Scope scope = Scope::caller; // Scope::caller marks an unused entry
    Oid database = InvalidOid;   // where a call was last refused

    bool active = false;
    bool logged = false;
    int sqlstate = 0;
    int64 began_us = 0; // by the boot clock, as the next
    int64 next_line_us = 0;
    int64 refused_calls = 0;
    std::array<char, 160> message{};
};

struct Alerts {
    std::atomic<int> active = 0;
    std::array<Alert, 32> entries;
};

void note_refusal(int32 worker_id, const Refusal &refusal);

// Cheap while nothing is refused.
void note_issuing(int32 worker_id);

// The worker's refusal if it was for a failed write, which only a write can end.
const Refusal *last_write_failure(int32 worker_id);

} // namespace snowflake::pg
