// The one source of chance in a schedule. The standard's distributions differ between libraries,
// so they are not used: a seed must replay anywhere.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace snowflake::sim {

class Random {
public:
    explicit Random(uint64_t seed) : engine_(seed) {}

    uint64_t bits() { return engine_(); }

    // Both ends are possible.
    int64_t between(int64_t least, int64_t most) {
        return least + static_cast<int64_t>(bits() % static_cast<uint64_t>(most - least + 1));
    }

    size_t index(size_t size) { return bits() % size; }

    // Never, for odds of 0.
    bool one_in(int64_t odds) { return odds > 0 && between(1, odds) == 1; }

    int64_t pick(std::initializer_list<int64_t> choices) {
        return choices.begin()[index(choices.size())];
    }

    // From 0 to `most`, and as often small as large.
    int64_t up_to(int64_t most) { return between(0, most >> pick({0, 0, 1, 2, 4, 7, 11})); }

private:
    std::mt19937_64 engine_;
};

} // namespace snowflake::sim
