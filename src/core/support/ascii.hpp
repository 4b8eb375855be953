// Character tests that no locale can change.
#pragma once

#include <algorithm>
#include <string_view>

namespace snowflake::core {

inline constexpr std::string_view ascii_spaces = " \t\n\r\f\v";
inline constexpr std::string_view ascii_digits = "0123456789";

constexpr char ascii_lower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      [](char x, char y) { return ascii_lower(x) == ascii_lower(y); });
}

// The text without any of `chars` at its start.
constexpr std::string_view skip(std::string_view text, std::string_view chars) {
    return text.substr(std::min(text.find_first_not_of(chars), text.size()));
}

// The text without any of `chars` at either end.
constexpr std::string_view trim(std::string_view text, std::string_view chars) {
    text = skip(text, chars);
    return text.substr(0, text.find_last_not_of(chars) + 1);
}

} // namespace snowflake::core
