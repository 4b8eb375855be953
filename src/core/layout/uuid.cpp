// An ID as a UUIDv7 (RFC 9562) with the same time and order.
#include "core/layout/uuid.hpp"

#include <cstddef>

namespace snowflake::core {
namespace {

constexpr int unix_ms_bits = 48;
constexpr int unix_ms_shift = 16;
constexpr int64_t fractions_per_ms = 4096;
constexpr uint64_t version_mask = 0xf000;
constexpr uint64_t version_7 = 0x7000;
constexpr uint64_t variant_mask = uint64_t{0b11} << 62;
constexpr uint64_t rfc_variant = uint64_t{0b10} << 62;

struct Halves {
    uint64_t high = 0;
    uint64_t low = 0;

    bool operator==(const Halves &) const = default;
};

Halves split(const Uuid &uuid) {
    Halves halves;
    for (size_t i = 0; i < 8; i++) {
        halves.high = halves.high << 8 | uuid[i];
        halves.low = halves.low << 8 | uuid[8 + i];
    }
    return halves;
}

Uuid join(const Halves &halves) {
    Uuid uuid{};
    for (size_t i = 0; i < 8; i++) {
        uuid[7 - i] = static_cast<uint8_t>(halves.high >> 8 * i);
        uuid[15 - i] = static_cast<uint8_t>(halves.low >> 8 * i);
    }
    return uuid;
}

Halves make_halves(Timestamp time, int64_t low_bits) {
    const auto unix_ms = static_cast<uint64_t>(floor_unix_ms(time));
    const auto fraction = static_cast<uint64_t>(us_past_ms(time) * fractions_per_ms / us_per_ms);
    return {unix_ms << unix_ms_shift | version_7 | fraction,
            rfc_variant | static_cast<uint64_t>(low_bits)};
}

} // namespace

std::optional<Uuid> to_uuid(int64_t id, const Layout &layout) {
    const int64_t unix_ms = floor_unix_ms(layout.time_of(id));
    if (unix_ms < 0 || unix_ms > mask(unix_ms_bits))
        return std::nullopt;
    return join(make_halves(layout.time_of(id), id & mask(layout.time_shift())));
}

std::variant<int64_t, UuidError> from_uuid(const Uuid &uuid, const Layout &layout) {
    const Halves halves = split(uuid);
    if ((halves.high & version_mask) != version_7 || (halves.low & variant_mask) != rfc_variant)
        return UuidError::not_version_7;

    const Timestamp time = uuid_time(uuid);
    const int64_t low_bits = static_cast<int64_t>(halves.low) & mask(layout.time_shift());
    if (halves != make_halves(time, low_bits))
        return UuidError::not_from_an_id;
    if (!layout.covers_time(time))
        return UuidError::outside_life;
    const int64_t id = layout.make(time, 0, 0) | low_bits;
    if (layout.time_of(id) != time)
        return UuidError::not_from_an_id;
    return id;
}

Timestamp uuid_time(const Uuid &uuid) {
    const uint64_t high = split(uuid).high;
    const auto fraction = static_cast<int64_t>(high % fractions_per_ms);
    // make_halves rounded down, so rounding up restores the microsecond.
    return to_timestamptz(static_cast<int64_t>(high >> unix_ms_shift)) +
           (fraction * us_per_ms + fractions_per_ms - 1) / fractions_per_ms;
}

} // namespace snowflake::core
