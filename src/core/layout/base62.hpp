// An ID as 11 letters and digits that sort, byte by byte, as the IDs do.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <variant>

namespace snowflake::core {

inline constexpr size_t base62_length = 11;

enum class Base62Error { bad_length, bad_character, too_large };

// The ID must not be negative.
std::array<char, base62_length> to_base62(int64_t id);

// Leading zeros may be left out.
std::variant<int64_t, Base62Error> from_base62(std::string_view text);

} // namespace snowflake::core
