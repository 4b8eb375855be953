// A processor's cycle counter, which drifts, stops and jumps.
#pragma once

#include "sim/world.hpp"

namespace snowflake::sim {

class Counter {
public:
    explicit Counter(World &world) : world_(world) {}

    uint64_t read() const {
        return base_ + static_cast<uint64_t>((world_.scheduler.now_us() - since_us_) * speed_);
    }

    // A drift is no fault: the cached clock must bear any speed down to half of what it measured.
    void misbehave() {
        Random &random = world_.random;
        base_ = read();
        since_us_ = world_.scheduler.now_us();
        switch (random.between(0, 2)) {
        case 0:
            faults += speed_ == 0 ? 1 : 0;
            speed_ = random.between(1000, 1999);
            return world_.note("counter drifts", speed_);
        case 1:
            faults++;
            speed_ = 0;
            return world_.note("counter stops");
        default:
            faults++;
            jumps++;
            base_ += static_cast<uint64_t>(random.up_to(random.pick({10'000, INT64_MAX / 2})) *
                                           random.pick({-1, 1}));
            return world_.note("counter jumps");
        }
    }

    int64_t faults = 0;
    int64_t jumps = 0;

private:
    World &world_;
    uint64_t base_ = 0;
    int64_t since_us_ = 0;
    int64_t speed_ = 1999; // in cycles a microsecond
};

} // namespace snowflake::sim
