// A run of worker ids, and the hash that picks one of them for a host name.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace snowflake::core {

// Both ends belong to the range. A default-constructed range is "all".
struct WorkerRange {
    int32_t first = 0;
    int32_t last = std::numeric_limits<int32_t>::max();

    bool operator==(const WorkerRange &) const = default;

    constexpr bool contains(int64_t worker_id) const {
        return worker_id >= first && worker_id <= last;
    }
};

// Reads "32-63", "7", or "all", which an empty text means too.
std::optional<WorkerRange> parse_worker_range(std::string_view text);

// The part of the range that a layout can express, if there is one.
std::optional<WorkerRange> clip(WorkerRange range, int64_t max_worker_id);

// first + cksum(lower-case name) mod size, where cksum is the CRC of the POSIX utility.
// Fleets depend on the result: it must never change.
int32_t worker_id_for_host(std::string_view host_name, WorkerRange range);

} // namespace snowflake::core
