// The calls that differ between Linux and macOS, or between their C libraries. The build's
// differences are in src/system.mk.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <string>

namespace snowflake::core {

// A clock that never steps, and that counts a suspend.
extern const clockid_t boot_clock;

// Whether the kernel trusts the processor's cycle counter to run at a constant speed, and in step
// on all cores.
bool kernel_keeps_time_by_counter();

// What tells this run of the kernel from every other. Empty if the system does not tell.
std::string boot_id();

// When a file or folder was made, in nanoseconds. It is good only for telling a copy from its
// original, which it does even if the two have one inode. 0 if the system does not tell.
uint64_t birth_of(const char *path);

// These return once the data would outlast a loss of power, or else false with errno set.
bool flush_file(int descriptor);
bool flush_folder(int descriptor);

// Memory that is never freed, and that the kernel zeroes in every child. Null if it cannot.
void *map_wiped_on_fork(size_t size);

} // namespace snowflake::core
