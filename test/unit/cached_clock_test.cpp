// The cached clock, on a machine whose time and cycle counter the test controls.
#include "core/support/cached_clock.hpp"

#include <gtest/gtest.h>

namespace snowflake::core {
namespace {

struct Machine {
    int64_t wall_us = 1'800'000'000'000'000;
    int64_t boot_us = 0;
    int64_t cycles = 1'000'000'000'000;
    int64_t cycles_per_us = 3000;
    bool has_counter = true;
    int64_t real_readings = 0;
};

struct Source {
    Machine *machine;

    bool has_counter() const { return machine->has_counter; }
    int64_t boot_us() const { return machine->boot_us; }
    uint64_t cycles() const {
        EXPECT_TRUE(machine->has_counter);
        return static_cast<uint64_t>(machine->cycles);
    }
    int64_t wall_us() const {
        machine->real_readings++;
        return machine->wall_us;
    }
};

struct CachedClockTest : testing::Test {
    // Reads the clock once a microsecond. Returns how many of the readings were real.
    int64_t run(int64_t duration_us) {
        machine.real_readings = 0;
        for (int64_t us = 0; us < duration_us && !HasFailure(); us++) {
            machine.wall_us++;
            machine.boot_us++;
            machine.cycles += machine.cycles_per_us;
            EXPECT_EQ(clock.wall_ms(), machine.wall_us / 1000);
        }
        return machine.real_readings;
    }

    // It ends just after the start of a millisecond, when most of the reuse lies ahead.
    void warm_up() { run(5000 - machine.wall_us % 1000 + 10); }

    Machine machine;
    CachedClock<Source> clock{Source{&machine}};
};

TEST_F(CachedClockTest, ReadsTheClockAFewTimesAMillisecond) {
    warm_up();
    EXPECT_LT(run(1000), 20);
}

TEST_F(CachedClockTest, ReadsItEachTimeWithoutATrustedCounter) {
    machine.has_counter = false;
    EXPECT_EQ(run(5000), 5000);
}

TEST_F(CachedClockTest, BearsACounterThatDriftsOrStops) {
    for (const int64_t speed : {3000, 1500, 6000, 0, 3000}) {
        machine.cycles_per_us = speed;
        warm_up();
    }
}

TEST_F(CachedClockTest, AJumpEitherWayEndsTheReuseAndSpoilsNoLaterOne) {
    for (const int64_t jump : {-4000L, -1'000'000'000L, 30'000L, 1'000'000'000L}) {
        warm_up();
        machine.cycles += jump;
        EXPECT_EQ(run(1), 1);
    }
    warm_up();
}

TEST_F(CachedClockTest, AStepOfTheClockIsSeenAfterAPauseOrOnRequest) {
    warm_up();
    machine.wall_us -= 1'000'000;
    clock.expire();
    run(1);
    machine.wall_us += 2'000'000;
    machine.cycles += 5 * machine.cycles_per_us;
    warm_up();
}

} // namespace
} // namespace snowflake::core
