// Checks what an application passes in, and turns it into the core's types.
#pragma once

#include "core/generator/generator.hpp"
#include "lib/snowflake.hpp"

#include <bit>

namespace snowflake::lib {

struct LayoutAccess {
    static core::Layout unwrap(const Layout &layout) {
        return std::bit_cast<core::Layout>(layout.words_);
    }
};

inline int64_t in_range(const char *name, int64_t value, int64_t least, int64_t most,
                        const char *unit = "") {
    if (value < least || value > most)
        throw Error(Cause::bad_argument, std::string{name} + " " + std::to_string(value) + unit +
                                             " is out of range. It must be from " +
                                             std::to_string(least) + " to " + std::to_string(most) +
                                             unit + ".");
    return value;
}

inline int64_t in_range(const char *name, Milliseconds duration, int64_t least_ms,
                        int64_t most_ms = INT32_MAX) {
    return in_range(name, duration.count(), least_ms, most_ms, " ms");
}

inline int32_t checked_worker_id(int64_t worker_id, const Layout &layout) {
    const int64_t max_worker_id = LayoutAccess::unwrap(layout).max_worker_id();
    return static_cast<int32_t>(in_range("worker id", worker_id, 0, max_worker_id));
}

inline core::WorkerIds checked_worker_ids(int64_t first, const Options &options) {
    const int32_t first_id = checked_worker_id(first, options.layout);
    const int64_t room = LayoutAccess::unwrap(options.layout).max_worker_id() - first + 1;
    const int64_t count = in_range("worker_count", options.worker_count, 1, room);
    return core::WorkerIds::consecutive(first_id, static_cast<int>(count));
}

inline const Options &checked(const Options &options) {
    if (!LayoutAccess::unwrap(options.layout).issuable())
        throw Error(Cause::bad_argument, "cannot issue IDs with layout \"" +
                                             options.layout.to_string() +
                                             "\". Use a layout with tick_ms=1, "
                                             "sequence_first=false and at most 20 sequence_bits.");
    in_range("clock_tolerance", options.clock_tolerance, 0);
    in_range("safety_margin", options.safety_margin, 1, core::max_lead_ms);
    in_range("max_clock_leap", options.max_clock_leap, 0, core::longest_leap_limit_ms);
    in_range("worker_count", options.worker_count, 1, core::max_worker_count);
    return options;
}

} // namespace snowflake::lib
