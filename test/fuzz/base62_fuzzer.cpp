// Any text is either refused, or is the base62 form of the ID that it gives, less some padding.
#include "core/layout/id_text.hpp"
#include "core/support/ascii.hpp"
#include "fuzz/require.hpp"

using namespace snowflake::core;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const std::string_view text(reinterpret_cast<const char *>(data), size);
    const auto parsed = from_base62(text);
    if (const auto *id = std::get_if<int64_t>(&parsed)) {
        require(*id >= 0);
        const auto padded = to_base62(*id);
        require(skip({padded.data(), padded.size()}, "0") == skip(text, "0"));
    }
    return 0;
}
