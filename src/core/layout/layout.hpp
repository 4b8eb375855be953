// How an ID divides into time, worker and sequence.
#pragma once

#include <algorithm>
#include <cstdint>

namespace snowflake::core {

inline constexpr int max_sequence_bits = 20;

// The largest number that fits in `bits` bits, for 0 to 63 bits.
constexpr int64_t mask(int bits) {
    return static_cast<int64_t>((uint64_t{1} << bits) - 1);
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
    uint16_t tick_ms = 1;
    uint8_t timestamp_bits = 41;
    uint8_t worker_bits = 10;
    uint8_t datacenter_bits = 0; // the top of the worker field
    uint8_t sequence_bits = 12;
    bool sequence_first = false; // the sequence lies above the worker field
    uint8_t reserved = 0;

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

    // The last millisecond of the layout's life.
    constexpr int64_t last_ms() const { return epoch_ms + (max_tick() + 1) * tick_ms - 1; }
    constexpr bool covers(int64_t unix_ms) const {
        return unix_ms >= epoch_ms && unix_ms <= last_ms();
    }

    constexpr int64_t last_id() const { return max_tick() << time_shift() | mask(time_shift()); }
    constexpr bool holds(int64_t id) const { return id >= 0 && id <= last_id(); }

    // The generator counts in milliseconds, and hands out runs of consecutive IDs, which needs the
    // sequence in the lowest bits. Other layouts can only be decoded and made.
    constexpr bool issuable() const { return tick_ms == 1 && !sequence_first; }

    // The caller has checked that each field fits.
    constexpr int64_t pack(const Fields &fields) const {
        return ((fields.unix_ms - epoch_ms) / tick_ms) << time_shift() |
               int64_t{fields.worker_id} << worker_shift() |
               int64_t{fields.sequence} << sequence_shift();
    }

    // The caller has checked that the ID fits.
    constexpr Fields unpack(int64_t id) const {
        return {epoch_ms + (id >> time_shift()) * tick_ms,
                static_cast<int32_t>((id >> worker_shift()) & max_worker_id()),
                static_cast<int32_t>((id >> sequence_shift()) & max_sequence())};
    }
};

static_assert(sizeof(Layout) == 16);

} // namespace snowflake::core
