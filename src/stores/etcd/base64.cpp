// Base64, which neither libcurl nor nlohmann/json exports.
#include "stores/etcd/base64.hpp"

#include <cstdint>

namespace snowflake::etcd {
namespace {

constexpr std::string_view alphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

} // namespace

std::string to_base64(std::string_view bytes) {
    std::string text;
    uint32_t buffer = 0;
    int bits = 0;
    for (const char byte : bytes) {
        buffer = buffer << 8 | static_cast<uint8_t>(byte);
        for (bits += 8; bits >= 6; bits -= 6)
            text += alphabet[(buffer >> (bits - 6)) & 63];
    }
    if (bits > 0)
        text += alphabet[(buffer << (6 - bits)) & 63];
    return text.append((4 - text.size() % 4) % 4, '=');
}

std::optional<std::string> from_base64(std::string_view text) {
    if (text.size() % 4 != 0)
        return std::nullopt;
    for (int padding = 0; padding < 2 && text.ends_with('='); padding++)
        text.remove_suffix(1);

    std::string bytes;
    uint32_t buffer = 0;
    int bits = 0;
    for (const char letter : text) {
        const size_t digit = alphabet.find(letter);
        if (digit == std::string_view::npos)
            return std::nullopt;
        buffer = buffer << 6 | static_cast<uint32_t>(digit);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            bytes += static_cast<char>(buffer >> bits);
        }
    }
    return bytes;
}

} // namespace snowflake::etcd
