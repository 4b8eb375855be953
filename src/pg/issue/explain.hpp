// Puts each reason for refusing an ID into words. Every function returns a palloc'd refusal.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/generator.hpp"
#include "core/generator/horizon_file.hpp"
#include "pg/base/caller.hpp"
#include "pg/base/refusal.hpp"

namespace snowflake::pg {

const Refusal *explain_no_free_slot(int32 worker_id);
const Refusal *explain_standby();
const Refusal *explain_unset_worker_id(const core::Layout &layout);
const Refusal *explain_large_worker_id(int32 worker_id, const core::Layout &layout);
const Refusal *explain_large_worker_count(int32 first_id, const core::Layout &layout);
const Refusal *explain_short_range(int64 size);
const Refusal *explain_not_issuable(const core::Layout &layout);
const Refusal *explain_step(const core::Step &step, int32 worker_id, const Caller &caller);
const Refusal *explain_file_error(const core::FileError &error, int32 worker_id,
                                  const core::Layout &layout);
const Refusal *explain_layout_change(const core::Layout &recorded, const core::Layout &setting);

// Whole sentences, for the log and the status.
const char *describe_switch(const core::SetAside &set_aside, int32 worker_id);

} // namespace snowflake::pg
