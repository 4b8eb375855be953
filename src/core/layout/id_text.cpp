// An ID as text of a fixed length that sorts, byte by byte, as the IDs do.
#include "core/layout/id_text.hpp"

#include "core/support/ascii.hpp"

namespace snowflake::core {
namespace {

constexpr std::string_view base62_alphabet =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::string_view base32_alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

template <size_t Length>
std::array<char, Length> encode(int64_t id, std::string_view alphabet) {
    const auto base = static_cast<int64_t>(alphabet.size());
    std::array<char, Length> text{};
    for (auto digit = text.rbegin(); digit != text.rend(); ++digit, id /= base)
        *digit = alphabet[id % base];
    return text;
}

ParsedId decode(std::string_view text, std::string_view alphabet) {
    const auto base = static_cast<int64_t>(alphabet.size());
    int64_t id = 0;
    for (const char character : text) {
        const size_t position = alphabet.find(character);
        if (position == std::string_view::npos)
            return IdTextError::bad_character;
        const auto digit = static_cast<int64_t>(position);
        if (id > (INT64_MAX - digit) / base)
            return IdTextError::too_large;
        id = id * base + digit;
    }
    return id;
}

char plain_base32_digit(char typed) {
    const char letter = typed >= 'a' && typed <= 'z' ? static_cast<char>(typed - 'a' + 'A') : typed;
    if (letter == 'O')
        return '0';
    return letter == 'I' || letter == 'L' ? '1' : letter;
}

} // namespace

std::array<char, base62_length> to_base62(int64_t id) {
    return encode<base62_length>(id, base62_alphabet);
}

std::array<char, base32_length> to_base32(int64_t id) {
    return encode<base32_length>(id, base32_alphabet);
}

ParsedId from_base62(std::string_view text) {
    if (text.empty() || text.size() > base62_length)
        return IdTextError::bad_length;
    return decode(text, base62_alphabet);
}

ParsedId from_base32(std::string_view text) {
    text = trim(text, ascii_spaces);
    if (text.empty() || text.size() > base32_length)
        return IdTextError::bad_length;
    std::array<char, base32_length> digits{};
    std::transform(text.begin(), text.end(), digits.begin(), plain_base32_digit);
    return decode({digits.data(), text.size()}, base32_alphabet);
}

ParsedId from_decimal(std::string_view text) {
    return decode(text, ascii_digits);
}

ParsedId from_tid(std::string_view text) {
    if (text.size() != base32_length)
        return IdTextError::bad_length;
    return decode(text, "234567abcdefghijklmnopqrstuvwxyz");
}

ParsedId from_shortcode(std::string_view text) {
    return decode(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");
}

} // namespace snowflake::core
