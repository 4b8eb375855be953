// Any text is either refused in plain sentences, or is a layout that reads back and is safe to use.
#include "core/layout/layout_check.hpp"
#include "core/layout/layout_text.hpp"
#include "core/layout/time_bounds.hpp"
#include "fuzz/require.hpp"

namespace {

using namespace snowflake::core;

void check_sentence(std::string_view text) {
    require(text.ends_with('.'));
    for (const char character : text)
        require(character >= ' ' && character <= '~');
}

// The sanitizers watch the arithmetic.
void check_accepted(const Layout &layout) {
    const ParsedLayout again = parse_layout(format_layout(layout).view());
    require(std::holds_alternative<Layout>(again) && *std::get_if<Layout>(&again) == layout);

    const int64_t last_id = layout.last_id();
    require(floor_unix_ms(layout.last_time() + 1) < timestamptz_end_ms);
    require(layout.make(layout.last_time(), layout.worker_of(last_id),
                        layout.sequence_of(last_id)) == last_id);
    require(min_id(layout, INT64_MIN) == 0 && min_id(layout, INT64_MAX) == last_id);
    require(id_range(layout, INT64_MIN, INT64_MAX).contains(last_id) == layout.is_id(last_id));
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const ParsedLayout parsed = parse_layout({reinterpret_cast<const char *>(data), size});
    if (const auto *error = std::get_if<LayoutError>(&parsed)) {
        check_sentence(error->detail.view());
        if (!error->hint.empty())
            check_sentence(error->hint.view());
    } else {
        check_accepted(*std::get_if<Layout>(&parsed));
    }
    return 0;
}
