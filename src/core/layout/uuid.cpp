// An ID as a UUIDv7 (RFC 9562) with the same time and order.
#include "core/layout/uuid.hpp"

#include <cstddef>

namespace snowflake::core {
namespace {

constexpr int unix_ms_bits = 48;
constexpr int unix_ms_shift = 16;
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

Halves make_halves(int64_t unix_ms, int64_t low_bits) {
    return {static_cast<uint64_t>(unix_ms) << unix_ms_shift | version_7,
            rfc_variant | static_cast<uint64_t>(low_bits)};
}

} // namespace

std::optional<Uuid> to_uuid(int64_t id, const Layout &layout) {
    const int64_t unix_ms = layout.unpack(id).unix_ms;
    if (unix_ms < 0 || unix_ms > mask(unix_ms_bits))
        return std::nullopt;
    return join(make_halves(unix_ms, id & mask(layout.time_shift())));
}

std::variant<int64_t, UuidError> from_uuid(const Uuid &uuid, const Layout &layout) {
    const Halves halves = split(uuid);
    if ((halves.high & version_mask) != version_7 || (halves.low & variant_mask) != rfc_variant)
        return UuidError::not_version_7;

    const int64_t unix_ms = uuid_unix_ms(uuid);
    const int64_t low_bits = static_cast<int64_t>(halves.low) & mask(layout.time_shift());
    if (halves != make_halves(unix_ms, low_bits))
        return UuidError::not_from_an_id;
    if (!layout.covers(unix_ms))
        return UuidError::outside_life;
    if ((unix_ms - layout.epoch_ms) % layout.tick_ms != 0)
        return UuidError::not_from_an_id;
    return layout.pack({.unix_ms = unix_ms}) | low_bits;
}

int64_t uuid_unix_ms(const Uuid &uuid) {
    return static_cast<int64_t>(split(uuid).high >> unix_ms_shift);
}

} // namespace snowflake::core
