// One seed gives one schedule: some servers, a storm of faults, and then a calm in which every
// backend must get an ID again.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace snowflake::sim {

enum class Kind {
    server,     // one server with worker ids set by hand, and its copies
    fleet,      // a few servers that compete for fewer ids in the registry
    full_fleet, // 1,024 servers, which come and go
};

// A mistake that the simulation makes on purpose, outside the core, to show that it would notice.
enum class Flaw { none, late_horizon, ignored_comparison };

// How often each thing happened, over all the schedules that shared it.
using Tally = std::map<std::string_view, int64_t>;

struct Schedule {
    Kind kind = Kind::server;
    uint64_t seed = 0;
    Flaw flaw = Flaw::none;
    bool traced = false; // prints each thing as it happens
};

// Returns the promise that was broken, or nothing.
std::string run(const Schedule &schedule, Tally &tally);

} // namespace snowflake::sim
