// How an ID divides into time, worker and sequence.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/layout/timestamp.hpp"

namespace snowflake::core {

// The widest sequence that can be issued. A wider one can still be decoded and made.
inline constexpr int max_sequence_bits = 20;

// The largest number that fits in `bits` bits, for 0 to 63 bits.
constexpr int64_t mask(int bits) {
    return static_cast<int64_t>((uint64_t{1} << bits) - 1);
}

// These numbers are stored. Each length of tick is kept in the first of these units that can
// express it, so that equal layouts have equal bytes.
enum class TickUnit : uint8_t { millisecond = 0, microsecond = 1, minute = 2 };

constexpr int64_t microseconds_in(TickUnit unit) {
    if (unit == TickUnit::millisecond)
        return us_per_ms;
    return unit == TickUnit::microsecond ? 1 : 60'000 * us_per_ms;
}

struct Fields {
    int64_t unix_ms = 0;
    int32_t worker_id = 0;
    int32_t sequence = 0;

    bool operator==(const Fields &) const = default;
};

// These 16 bytes are also the stored form of the SQL type snowflake_layout: do not rearrange them.
// A default-constructed Layout is the preset "default". No member function overflows on a value
// that check_layout accepts, and parse_layout returns no other.
struct Layout {
    int64_t epoch_ms = 1577836800000;
    uint16_t tick = 1; // the unit of the time field, as a number of tick_units
    uint8_t timestamp_bits = 41;
    uint8_t worker_bits = 10;
    uint8_t datacenter_bits = 0; // the top of the worker field
    uint8_t sequence_bits = 12;
    bool sequence_first = false; // the sequence lies above the worker field
    TickUnit tick_unit = TickUnit::millisecond;

    bool operator==(const Layout &) const = default;

    constexpr int time_shift() const { return worker_bits + sequence_bits; }
    constexpr int worker_shift() const { return sequence_first ? 0 : sequence_bits; }
    constexpr int sequence_shift() const { return sequence_first ? worker_bits : 0; }

    constexpr int64_t max_worker_id() const { return mask(worker_bits); }
    constexpr int64_t max_sequence() const { return mask(sequence_bits); }

    // A worker id divides into a datacenter, in its top bits, and a worker within that datacenter.
    constexpr int bits_in_dc() const { return worker_bits - datacenter_bits; }
    constexpr int32_t datacenter_id(int32_t worker_id) const { return worker_id >> bits_in_dc(); }
    constexpr int32_t worker_in_dc(int32_t worker_id) const {
        return static_cast<int32_t>(worker_id & mask(bits_in_dc()));
    }

    // An ID is never negative, so a 64-bit layout ends when its top bit would be set.
    constexpr int64_t max_tick() const {
        return mask(std::min<int>(timestamp_bits, 63 - time_shift()));
    }

    constexpr int64_t last_id() const { return max_tick() << time_shift() | mask(time_shift()); }
    constexpr bool holds(int64_t id) const { return id >= 0 && id <= last_id(); }

    constexpr int64_t tick_us() const { return tick * microseconds_in(tick_unit); }

    // The numbers of a layout's first hour are no IDs, and have no time. That is where a column's
    // old serial keys lie. The hour is rounded up to whole ticks.
    constexpr int64_t last_non_id() const {
        return std::min((us_per_hour - 1) / tick_us(), max_tick()) << time_shift() |
               mask(time_shift());
    }
    constexpr bool is_id(int64_t number) const {
        return holds(number) && us_between(first_time(), time_of(number)) >= uint64_t{us_per_hour};
    }

    // The first and the last microsecond of the layout's life.
    constexpr Timestamp first_time() const { return (epoch_ms - timestamptz_epoch_ms) * us_per_ms; }
    constexpr Timestamp last_time() const { return time_of(last_id()) + tick_us() - 1; }
    constexpr bool covers_time(Timestamp time) const {
        return time >= first_time() && time <= last_time();
    }

    // The time of the first ID. It lies past last_time() if the layout lasts an hour or less.
    constexpr Timestamp first_id_time() const { return time_of(last_non_id()) + tick_us(); }

    // An ID's fields. The caller has checked that the layout holds the ID.
    constexpr Timestamp time_of(int64_t id) const {
        const auto ticks = static_cast<uint64_t>(id >> time_shift());
        return static_cast<Timestamp>(static_cast<uint64_t>(first_time()) +
                                      ticks * static_cast<uint64_t>(tick_us()));
    }
    constexpr int32_t worker_of(int64_t id) const {
        return static_cast<int32_t>((id >> worker_shift()) & max_worker_id());
    }
    constexpr int32_t sequence_of(int64_t id) const {
        return static_cast<int32_t>((id >> sequence_shift()) & max_sequence());
    }

    // The inverse, which rounds the time down to a tick. The caller has checked that each field
    // fits.
    constexpr int64_t make(Timestamp time, int32_t worker_id, int32_t sequence) const {
        const uint64_t ticks = us_between(first_time(), time) / static_cast<uint64_t>(tick_us());
        return join(static_cast<int64_t>(ticks), worker_id, sequence);
    }

    // The generator counts in milliseconds, and hands out runs of consecutive IDs, which needs the
    // sequence in the lowest bits. Other layouts can only be decoded and made.
    constexpr bool issuable() const {
        return tick == 1 && tick_unit == TickUnit::millisecond && !sequence_first &&
               sequence_bits <= max_sequence_bits;
    }

    // The rest is the generator's view, in Unix milliseconds. It calls covers() and pack() for
    // every ID, so those two assume an issuable layout, and neither multiply nor divide.
    constexpr bool covers(int64_t unix_ms) const {
        return unix_ms >= epoch_ms + ms_per_hour && unix_ms <= epoch_ms + max_tick();
    }
    constexpr int64_t pack(const Fields &fields) const {
        return join(fields.unix_ms - epoch_ms, fields.worker_id, fields.sequence);
    }
    constexpr Fields unpack(int64_t id) const {
        return {floor_unix_ms(time_of(id)), worker_of(id), sequence_of(id)};
    }
    constexpr int64_t last_ms() const { return floor_unix_ms(last_time()); }

private:
    constexpr int64_t join(int64_t ticks, int64_t worker_id, int64_t sequence) const {
        return ticks << time_shift() | worker_id << worker_shift() | sequence << sequence_shift();
    }
};

static_assert(sizeof(Layout) == 16);

} // namespace snowflake::core
