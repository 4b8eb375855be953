// Lines in the server log: one when a refusal begins, and one when it ends.
#pragma once

#include "pg/base/postgres.hpp"

#include "pg/base/refusal.hpp"

namespace snowflake::pg {

void note_refusal(int32 worker_id, const Refusal &refusal);

// Cheap while nothing is refused.
void note_issuing(int32 worker_id);

// The worker's refusal if it was for a failed write, which only a write can end.
const Refusal *last_write_failure(int32 worker_id);

} // namespace snowflake::pg
