// The files snowflake/<worker id> in the data directory. They protect all databases of the server,
// and outlive DROP EXTENSION.
#pragma once

#include "pg/base/postgres.hpp"

#include "core/generator/generator.hpp"
#include "core/generator/horizon_file.hpp"

namespace snowflake::pg {

// A backend's working directory is the data directory.
inline constexpr const char *state_folder_name = "snowflake";

// The folder, with the server's file modes, so that a group-readable backup can read it.
core::PosixDisk state_folder();

// For messages: palloc'd, and relative to the data directory.
const char *state_file_path(int32 worker_id);

// As errcode_for_file_access(), which works only inside an ereport().
int sqlstate_for_errno(int error_number);

core::FileContents read_state_file(int32 worker_id);

// A worker id up to `highest` that this server has no record of. People paste it from a hint, so it
// differs from server to server: otherwise a whole fleet would end up sharing one.
int32 suggest_worker_id(int64 highest);

// These carry out Action::read_file and Action::write_file.
core::FileError open_state_file(const core::Generator &generator);
core::FileError raise_state_file(int32 worker_id, core::Slot &slot, const core::Step &step);

// snowflake.safety_margin, and on a slow disk enough more that a renewal ends before it is needed.
// It adds at most clock_tolerance, so a restart with the right clock never waits longer than both.
int64 margin_for_disk();

} // namespace snowflake::pg
