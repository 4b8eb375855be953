// A layout as people type it: a preset's name, key=value pairs, or a name and then pairs.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "core/layout/layout.hpp"
#include "core/layout/layout_error.hpp"

namespace snowflake::core {

inline constexpr size_t max_layout_text_bytes = 1024;

using ParsedLayout = OrLayoutError<Layout>;
static_assert(std::is_trivially_destructible_v<ParsedLayout>);

// Returns only layouts that check_layout accepts. Neither allocates nor throws.
ParsedLayout parse_layout(std::string_view text);

// The preset's name if there is one, or else pairs. parse_layout reads it back to the same value.
ShortText format_layout(const Layout &layout);

} // namespace snowflake::core
