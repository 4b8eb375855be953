// Why a layout was refused. These types have no destructors, so the server may hold them while it
// raises an error, which is a longjmp.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <variant>

namespace snowflake::core {

// Text in a fixed buffer. What does not fit is dropped.
class ShortText {
public:
    ShortText() = default;

    // Joins strings and numbers.
    template <typename... Parts>
    static ShortText of(const Parts &...parts) {
        ShortText text;
        (text << ... << parts);
        return text;
    }

    ShortText &operator<<(std::string_view part) {
        size_ += part.copy(chars_.data() + size_, chars_.size() - 1 - size_);
        return *this;
    }

    ShortText &operator<<(const ShortText &part) { return *this << part.view(); }

    ShortText &operator<<(int64_t number) {
        std::array<char, 20> digits{};
        const char *end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
        return *this << std::string_view(digits.data(), end);
    }

    const char *c_str() const { return chars_.data(); }
    std::string_view view() const { return {chars_.data(), size_}; }
    bool empty() const { return size_ == 0; }

private:
    std::array<char, 256> chars_{};
    size_t size_ = 0;
};

// A user's text in double quotes, cut short if long. Bytes outside printable ASCII are shown in
// hexadecimal: that is valid in every encoding, and reveals a pasted dash or no-break space.
inline ShortText quoted(std::string_view part) {
    constexpr size_t longest = 60;
    constexpr std::string_view hex = "0123456789abcdef";

    ShortText text = ShortText::of("\"");
    for (; !part.empty() && text.view().size() <= longest; part.remove_prefix(1)) {
        const auto byte = static_cast<unsigned char>(part.front());
        if (byte >= ' ' && byte <= '~')
            text << part.substr(0, 1);
        else
            text << "\\x" << hex.substr(byte / 16, 1) << hex.substr(byte % 16, 1);
    }
    return text << (part.empty() ? "\"" : "...\"");
}

// Detail and hint are whole sentences in ASCII.
struct LayoutError {
    enum class Kind {
        unreadable,   // the text is not a layout
        out_of_range, // it was understood, but no such layout can exist
    };

    Kind kind = Kind::unreadable;
    ShortText detail;
    ShortText hint;
};

template <typename Value>
using OrLayoutError = std::variant<Value, LayoutError>;

} // namespace snowflake::core
