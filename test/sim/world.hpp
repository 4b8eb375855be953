// What all parts of one schedule share.
#pragma once

#include "core/generator/generator.hpp"
#include "core/registry/claimant.hpp"
#include "sim/ledger.hpp"
#include "sim/random.hpp"
#include "sim/schedule.hpp"
#include "sim/scheduler.hpp"

#include <cinttypes>
#include <cstdio>

namespace snowflake::sim {

inline constexpr int64_t start_ms = 1'800'000'000'000;

// One in so many, or never for 0.
struct Odds {
    int64_t deschedule = 0; // on each side of a clock's reading, and between other steps
    int64_t disk_fault = 0; // for each call
    int64_t crash_at_write = 0;
    int64_t message_fault = 0;
};

// Drawn from the seed. Each schedule leaves some faults out, so that the others go deeper.
struct Scenario {
    core::Policy policy{};
    std::vector<core::Layout> layouts{};
    core::IdRequest request{}; // the worker ids that are asked of the registry, or else set by hand
    core::RegistryTiming timing{};
    int64_t worker_count = 1; // of those set by hand, the most that a run or a backend has
    int64_t servers = 1;
    int64_t databases = 1; // none in an application that embeds the library
    int64_t backends = 1;

    int64_t startup_us = 0; // over which the servers start
    int64_t storm_us = 0;
    int64_t think_us = 0; // the longest pause between a backend's calls
    int64_t stall_us = 0; // the longest that a process, a write or a message is held up
    int64_t faults = 0;
    bool wrong_clocks = false;
    bool has_counter = false; // of the processor's cycles
    Odds odds{};
};

struct World {
    World(const Schedule &chosen, Tally &counts)
        : schedule(chosen), random(chosen.seed), tally(counts) {}

    void note(std::string_view what, int64_t figure = 0) {
        tally[what]++;
        trace(what, figure);
    }

    void trace(std::string_view what, int64_t figure) const {
        if (schedule.traced)
            std::printf("%12.3f ms  task %-4zu %.*s %" PRId64 "\n",
                        static_cast<double>(scheduler.now_us()) / 1000, scheduler.current(),
                        static_cast<int>(what.size()), what.data(), figure);
    }

    void fail(const std::string &promise) {
        if (failure.empty())
            failure = promise;
        scheduler.stop();
    }

    const Schedule schedule;
    Random random;
    Tally &tally;
    Scheduler scheduler;
    Scenario scenario;
    Ledger ledger;

    int64_t latest_ms = start_ms; // the highest time in any clock's reading, ID or floor
    bool disk_has_failed = false;
    bool calm = false;
    int64_t unserved_backends = 0; // that have had no ID since the calm began
    std::string failure;
};

} // namespace snowflake::sim
