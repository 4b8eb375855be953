// An ID as text of a fixed length that sorts, byte by byte, as the IDs do.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <variant>

namespace snowflake::core {

inline constexpr size_t base62_length = 11;
inline constexpr size_t base32_length = 13;

enum class IdTextError { bad_length, bad_character, too_large };
using ParsedId = std::variant<int64_t, IdTextError>;

// The ID must not be negative. Base32 has Douglas Crockford's alphabet, as TSIDs do.
std::array<char, base62_length> to_base62(int64_t id);
std::array<char, base32_length> to_base32(int64_t id);

// Leading zeros may be left out. Base32 is made to be typed, so it may also be in lower case, have
// spaces around it, and have O for 0 and I or L for 1.
ParsedId from_base62(std::string_view text);
ParsedId from_base32(std::string_view text);

// Other spellings, which are only read: digits, Bluesky's TIDs, and Instagram's shortcodes.
ParsedId from_decimal(std::string_view text);
ParsedId from_tid(std::string_view text);
ParsedId from_shortcode(std::string_view text);

} // namespace snowflake::core
