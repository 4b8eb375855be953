// Any text is either refused, or is a way to type the base32 form of the ID that it gives.
#include "core/layout/id_text.hpp"
#include "core/support/ascii.hpp"
#include "fuzz/require.hpp"

using namespace snowflake::core;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const std::string_view text(reinterpret_cast<const char *>(data), size);
    const auto parsed = from_base32(text);
    if (const auto *id = std::get_if<int64_t>(&parsed)) {
        require(*id >= 0);
        const auto padded = to_base32(*id);
        require(std::ranges::equal(skip({padded.data(), padded.size()}, "0"),
                                   skip(trim(text, ascii_spaces), "0Oo"),
                                   [](char digit, char typed) {
                                       const char letter = ascii_lower(typed);
                                       return letter == ascii_lower(digit) ||
                                              (digit == '0' && letter == 'o') ||
                                              (digit == '1' && (letter == 'i' || letter == 'l'));
                                   }));
    }
    return 0;
}
