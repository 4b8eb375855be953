// An ID as a UUIDv7 (RFC 9562) with the same time and order. Users store these, so the form is
// fixed:
//
//     48 bits   4   12         2   62
//     Unix ms   7   fraction   10  zero, then the ID's bits below its time
//
// The fraction is in 4096ths of a millisecond, as in the RFC's section 6.2, method 3. It is zero
// unless the layout's tick is in microseconds.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <variant>

#include "core/layout/layout.hpp"

namespace snowflake::core {

using Uuid = std::array<uint8_t, 16>;

enum class UuidError {
    not_version_7,
    not_from_an_id, // bits are set that to_uuid leaves zero, or the time lies between ticks
    outside_life,
};

// The layout must hold the ID. Empty if its time is before 1970 or needs more than 48 bits.
std::optional<Uuid> to_uuid(int64_t id, const Layout &layout);

// Accepts exactly what to_uuid returns for this layout.
std::variant<int64_t, UuidError> from_uuid(const Uuid &uuid, const Layout &layout);

Timestamp uuid_time(const Uuid &uuid);

} // namespace snowflake::core
