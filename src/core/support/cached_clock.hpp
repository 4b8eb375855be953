// A wall clock for the hot path, which costs less than asking the kernel.
//
// After a real reading we know how much of that millisecond is left. The processor's cycle counter,
// which is cheaper to read than the clock, then tells us whether it is sure to be still running. A
// wrong answer could misdate an ID but never repeat one, since only the slot's word decides that.
#pragma once

#include "core/support/clock.hpp"

#include <optional>
#include <utility>

namespace snowflake::core {

// `Source` has wall_us(), boot_us(), has_counter() and cycles(), as SystemClock does. Each thread
// needs a cached clock of its own. To learn of the counter takes a file, which is spared a caller
// who needs no more than `few_readings`.
template <typename Source = SystemClock, uint64_t few_readings = 100>
class CachedClock {
public:
    constexpr CachedClock() = default;
    explicit CachedClock(Source source) : source_(source) {}

    // A reading is reused only while the counter advances in small steps. So the reuse ends if the
    // counter stops or jumps either way, and if the caller pauses, when it would save little
    // anyway.
    [[gnu::always_inline]] int64_t wall_ms() {
        if (longest_step_ > 0) [[likely]] {
            const uint64_t cycles = source_.cycles();
            const uint64_t step = cycles - std::exchange(last_cycles_, cycles);
            if (step - 1 < longest_step_ && cycles < reuse_until_) [[likely]]
                return reading_ms_;
        }
        return read();
    }

    // Makes the next reading a real one.
    void expire() { reuse_until_ = 0; }

private:
    static constexpr uint64_t longest_step_us = 4;
    static constexpr int64_t least_sample_us = 1000;
    static constexpr int64_t most_cycles_per_us = 100'000;

    // We reuse it for only half of what is left. That leaves room for a clock that is being slewed,
    // and costs about ten real readings a millisecond.
    [[gnu::noinline]] int64_t read() {
        if (++real_readings_ <= few_readings || !source_.has_counter())
            return source_.wall_us() / 1000;

        last_cycles_ = source_.cycles();
        const int64_t now_us = source_.wall_us();
        if (std::exchange(reading_ms_, now_us / 1000) != reading_ms_)
            measure_counter();
        const int64_t reuse_us = std::max<int64_t>((999 - now_us % 1000) / 2 - 1, 0);
        reuse_until_ = last_cycles_ + static_cast<uint64_t>(reuse_us) * cycles_per_us_;
        return reading_ms_;
    }

    // Finds the counter's speed against the boot clock, which never steps. Only too high a figure
    // does harm, so each sample counts the fewest cycles that can have passed, and we take the
    // lower of the last two, in case the counter jumped during one.
    void measure_counter() {
        const uint64_t before = source_.cycles();
        const int64_t now_us = source_.boot_us();
        if (sample_start_us_ && now_us - *sample_start_us_ < least_sample_us)
            return;

        const int64_t speed = sample_start_us_
                                  ? static_cast<int64_t>(before - sample_start_cycles_) /
                                        (now_us - *sample_start_us_ + 1)
                                  : 0;
        const auto sample =
            static_cast<uint64_t>(std::clamp<int64_t>(speed, 0, most_cycles_per_us));
        cycles_per_us_ = std::min(sample, std::exchange(last_sample_, sample));
        longest_step_ = longest_step_us * cycles_per_us_;
        sample_start_us_ = now_us;
        sample_start_cycles_ = source_.cycles();
    }

    uint64_t longest_step_ = 0; // 0 until the counter's speed is known
    uint64_t last_cycles_ = 0;
    uint64_t reuse_until_ = 0;
    int64_t reading_ms_ = 0;

    uint64_t real_readings_ = 0;
    uint64_t cycles_per_us_ = 0;
    uint64_t last_sample_ = 0;
    uint64_t sample_start_cycles_ = 0;
    std::optional<int64_t> sample_start_us_;
    Source source_{};
};

} // namespace snowflake::core
