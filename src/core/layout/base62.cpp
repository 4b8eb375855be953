// An ID as 11 letters and digits that sort, byte by byte, as the IDs do.
#include "core/layout/base62.hpp"

#include <limits>

namespace snowflake::core {
namespace {

constexpr std::string_view alphabet =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr auto base = static_cast<int64_t>(alphabet.size());

} // namespace

std::array<char, base62_length> to_base62(int64_t id) {
    std::array<char, base62_length> text{};
    for (auto digit = text.rbegin(); digit != text.rend(); ++digit, id /= base)
        *digit = alphabet[id % base];
    return text;
}

std::variant<int64_t, Base62Error> from_base62(std::string_view text) {
    if (text.empty() || text.size() > base62_length)
        return Base62Error::bad_length;

    int64_t id = 0;
    for (const char character : text) {
        const size_t position = alphabet.find(character);
        if (position == std::string_view::npos)
            return Base62Error::bad_character;
        const auto digit = static_cast<int64_t>(position);
        if (id > (std::numeric_limits<int64_t>::max() - digit) / base)
            return Base62Error::too_large;
        id = id * base + digit;
    }
    return id;
}

} // namespace snowflake::core
