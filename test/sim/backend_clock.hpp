// A backend's two clocks, the real one and the cached one. It notes what they read and what the
// time truly was, so that each ID's time can be judged.
#pragma once

#include "core/support/cached_clock.hpp"
#include "sim/server.hpp"

namespace snowflake::sim {

class BackendClock final : public core::Clock {
    struct Source {
        BackendClock *clock;

        bool has_counter() const { return clock->server_.world.scenario.has_counter; }
        int64_t boot_us() const { return clock->boot_us(); }

        int64_t wall_us() const {
            clock->faults_at_reading_ = clock->faults();
            return clock->read_us();
        }

        uint64_t cycles() const {
            Server &server = clock->server_;
            server.yield();
            clock->true_ms_at_count_ = server.clock_ms();
            const uint64_t cycles = server.counter.read();
            server.yield();
            return cycles;
        }
    };

public:
    enum class Verdict { read, reused, excusably_stale, ahead, wrong };

    explicit BackendClock(Server &server) : server_(server) {}

    int64_t wall_ms() override { return read_us() / 1000; }
    int64_t boot_us() override { return server_.boot_us(); }

    void begin_call() { has_read_ = false; }

    // A reused reading may be out of date only if the clock or the counter has misbehaved since, or
    // if jumps may have spoilt two samples of the counter's speed.
    Verdict judge(int64_t id_ms) const {
        if (has_read_ && id_ms == reading_ms_)
            return Verdict::read;
        if (id_ms == true_ms_at_count_)
            return Verdict::reused;
        if (has_read_)
            return id_ms > reading_ms_ ? Verdict::ahead : Verdict::wrong;
        const bool has_excuse = faults_at_reading_ != faults() || server_.counter.jumps > 1;
        return has_excuse ? Verdict::excusably_stale : Verdict::wrong;
    }

    // A schedule is short, so the counter is used almost from its start.
    core::CachedClock<Source, 1> cached{Source{this}};

private:
    int64_t faults() const { return server_.upsets + server_.counter.faults; }

    int64_t read_us() {
        const int64_t now_us = server_.wall_us();
        has_read_ = true;
        reading_ms_ = now_us / 1000;
        return now_us;
    }

    Server &server_;
    bool has_read_ = false; // in this call
    int64_t reading_ms_ = 0;
    int64_t true_ms_at_count_ = 0;
    int64_t faults_at_reading_ = 0;
};

} // namespace snowflake::sim
