// A layout as people type it: a preset's name, key=value pairs, or a name and then pairs.
#include "core/layout/layout_text.hpp"

#include <charconv>
#include <limits>
#include <optional>

#include "core/layout/epoch_number.hpp"
#include "core/layout/iso_time.hpp"
#include "core/layout/layout_check.hpp"
#include "core/layout/layout_presets.hpp"
#include "core/support/ascii.hpp"

namespace snowflake::core {
namespace {

using Kind = LayoutError::Kind;
using Number = OrLayoutError<int64_t>;

constexpr std::string_view separators = " \t\n\r\f\v,";
constexpr std::string_view word_ends = " \t\n\r\f\v,=";

// The value of each key that the text gives.
struct Overrides {
    std::optional<int64_t> epoch_ms;
    std::optional<int64_t> timestamp_bits;
    std::optional<int64_t> worker_bits;
    std::optional<int64_t> datacenter_bits;
    std::optional<int64_t> sequence_bits;
    std::optional<int64_t> tick_ms;
    std::optional<int64_t> tick_us;
    std::optional<int64_t> sequence_first;
};

struct Key {
    std::string_view name;
    std::optional<int64_t> Overrides::*target;
    Number (*read)(std::string_view name, std::string_view value);
};

ShortText presets_and_keys();

LayoutError unreadable(const ShortText &detail) {
    return {Kind::unreadable, detail, presets_and_keys()};
}

// A number that overflows is returned as INT64_MIN or INT64_MAX, so that it is reported as out of
// range rather than as unreadable.
std::optional<int64_t> parse_integer(std::string_view text) {
    int64_t number = 0;
    const char *last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), last, number);
    if (error == std::errc::invalid_argument || end != last)
        return std::nullopt;
    if (error == std::errc::result_out_of_range)
        return text.front() == '-' ? std::numeric_limits<int64_t>::min()
                                   : std::numeric_limits<int64_t>::max();
    return number;
}

template <int64_t Min, int64_t Max>
Number read_integer(std::string_view name, std::string_view value) {
    const std::optional<int64_t> number = parse_integer(value);
    if (number && *number >= Min && *number <= Max)
        return *number;
    const ShortText detail = ShortText::of(name, " must be a whole number from ", Min, " to ", Max,
                                           ", not ", quoted(value), ".");
    return number ? LayoutError{Kind::out_of_range, detail, {}} : unreadable(detail);
}

Number read_boolean(std::string_view name, std::string_view value) {
    for (const std::string_view word : {"true", "on", "yes", "t", "1"})
        if (equal_ignoring_case(value, word))
            return int64_t{1};
    for (const std::string_view word : {"false", "off", "no", "f", "0"})
        if (equal_ignoring_case(value, word))
            return int64_t{0};
    return unreadable(ShortText::of(name, " must be true or false, not ", quoted(value), "."));
}

Number read_epoch(std::string_view name, std::string_view value) {
    const std::optional<int64_t> number = parse_integer(value);
    const bool basic_date = number && *number >= 1900'00'00 && *number <= 2999'99'99;
    if (number && !basic_date) {
        if (auto error = check_epoch_number(*number, value))
            return *error;
        return *number;
    }
    if (const std::optional<int64_t> unix_ms = parse_iso_time(value))
        return *unix_ms;
    return LayoutError{
        Kind::unreadable,
        ShortText::of(name, " must be an ISO date, an ISO timestamp in whole milliseconds, or ",
                      "Unix milliseconds, not ", quoted(value), "."),
        ShortText::of("Write it as epoch=2024-01-31, epoch=2024-01-31T09:30:00+01:00 or "
                      "epoch=1706689800000.")};
}

// These ranges only make sure that each number fits its member of Layout. check_layout then decides
// whether the numbers fit together.
constexpr std::array<Key, 8> keys{{
    {"epoch", &Overrides::epoch_ms, read_epoch},
    {"timestamp_bits", &Overrides::timestamp_bits, read_integer<1, id_bits>},
    {"worker_bits", &Overrides::worker_bits, read_integer<0, max_field_bits>},
    {"datacenter_bits", &Overrides::datacenter_bits, read_integer<0, max_field_bits>},
    {"sequence_bits", &Overrides::sequence_bits, read_integer<0, max_field_bits>},
    {"tick_ms", &Overrides::tick_ms, read_integer<1, longest_tick_ms>},
    {"tick_us", &Overrides::tick_us, read_integer<1, longest_tick_ms * us_per_ms>},
    {"sequence_first", &Overrides::sequence_first, read_boolean},
}};

template <typename Table>
const typename Table::value_type *find_named(const Table &table, std::string_view name) {
    for (const auto &entry : table)
        if (equal_ignoring_case(entry.name, name))
            return &entry;
    return nullptr;
}

template <typename Table>
ShortText list_names(const Table &table) {
    ShortText list;
    for (const auto &entry : table)
        list << (list.empty() ? "" : ", ") << entry.name;
    return list;
}

ShortText presets_and_keys() {
    return ShortText::of("The presets are ", list_names(presets), ". The keys are ",
                         list_names(keys), ".");
}

std::string_view first_word(std::string_view text) {
    return text.substr(0, text.find_first_of(word_ends));
}

// What follows the first word, and the spaces after it.
std::string_view after_first_word(std::string_view text) {
    return skip(text.substr(first_word(text).size()), ascii_spaces);
}

bool starts_with_name(std::string_view text) {
    const std::string_view word = first_word(text);
    return after_first_word(text).starts_with('=') || find_named(keys, word) != nullptr ||
           find_named(presets, word) != nullptr;
}

// A value runs up to the next key or preset. A space does not end it, since a timestamp may have
// one.
size_t value_length(std::string_view text) {
    std::string_view rest = skip(text, ascii_spaces);
    if (rest.size() < text.size() && starts_with_name(rest))
        return 0;
    do {
        rest.remove_prefix(std::min(rest.find_first_of(separators), rest.size()));
        rest = skip(rest, separators);
    } while (!rest.empty() && !starts_with_name(rest));
    return text.size() - rest.size();
}

std::string_view unquoted(std::string_view value) {
    const bool in_quotes = value.size() >= 2 && value.front() == value.back() &&
                           (value.front() == '\'' || value.front() == '"');
    return in_quotes ? value.substr(1, value.size() - 2) : value;
}

// Says what is wrong with text that should begin with "key=".
LayoutError not_a_pair(std::string_view text) {
    const std::string_view word = first_word(text);
    if (word.empty())
        return unreadable(ShortText::of("There is no key before ", quoted(text), "."));
    if (after_first_word(text).starts_with('='))
        return unreadable(ShortText::of(quoted(word), " is not a key."));
    if (find_named(keys, word) != nullptr)
        return unreadable(ShortText::of(quoted(word), " must be followed by \"=\" and a value."));
    if (find_named(presets, word) != nullptr)
        return unreadable(ShortText::of("The preset ", quoted(word),
                                        " is out of place: there can be one, at the start."));
    return unreadable(ShortText::of(quoted(word), " is neither a preset nor a key=value pair."));
}

// Reads the first key=value pair of `text` into `overrides`, and removes it from `text`.
std::optional<LayoutError> take_pair(std::string_view &text, Overrides &overrides) {
    const Key *key = find_named(keys, first_word(text));
    if (key == nullptr || !after_first_word(text).starts_with('='))
        return not_a_pair(text);
    if (overrides.*key->target)
        return unreadable(ShortText::of(key->name, " is given twice."));

    text = after_first_word(text).substr(1);
    const size_t length = value_length(text);
    const Number number = key->read(key->name, unquoted(trim(text.substr(0, length), separators)));
    if (const auto *error = std::get_if<LayoutError>(&number))
        return *error;
    overrides.*key->target = *std::get_if<int64_t>(&number);
    text.remove_prefix(length);
    return std::nullopt;
}

template <typename Member>
void override_with(const std::optional<int64_t> &number, Member &member) {
    if (number)
        member = static_cast<Member>(*number);
}

std::optional<LayoutError> override_tick(const Overrides &overrides, Layout &layout) {
    if (overrides.tick_ms && overrides.tick_us)
        return unreadable(ShortText::of("Only one of tick_ms and tick_us can be given."));
    return set_tick(layout, overrides.tick_ms ? *overrides.tick_ms * us_per_ms
                                              : overrides.tick_us.value_or(layout.tick_us()));
}

ParsedLayout overridden(Layout layout, const Overrides &overrides) {
    const int total_bits = layout.timestamp_bits + layout.time_shift();
    override_with(overrides.epoch_ms, layout.epoch_ms);
    override_with(overrides.worker_bits, layout.worker_bits);
    override_with(overrides.datacenter_bits, layout.datacenter_bits);
    override_with(overrides.sequence_bits, layout.sequence_bits);
    override_with(overrides.sequence_first, layout.sequence_first);
    layout.timestamp_bits = static_cast<uint8_t>(std::max(total_bits - layout.time_shift(), 0));
    override_with(overrides.timestamp_bits, layout.timestamp_bits);
    if (auto error = override_tick(overrides, layout))
        return *error;
    if (auto error = check_layout(layout))
        return *error;
    return layout;
}

} // namespace

ParsedLayout parse_layout(std::string_view text) {
    if (text.size() > max_layout_text_bytes)
        return unreadable(
            ShortText::of("The layout is longer than ", int64_t{max_layout_text_bytes}, " bytes."));
    text = skip(text, separators);
    if (text.empty())
        return unreadable(ShortText::of("The layout is empty."));

    Layout base;
    const Preset *preset = find_named(presets, first_word(text));
    if (preset != nullptr && !after_first_word(text).starts_with('=')) {
        base = preset->layout;
        text = skip(after_first_word(text), separators);
    }

    Overrides overrides;
    while (!text.empty())
        if (auto error = take_pair(text, overrides))
            return *error;
    return overridden(base, overrides);
}

ShortText format_layout(const Layout &layout) {
    for (const Preset &preset : presets)
        if (preset.layout == layout)
            return ShortText::of(preset.name);

    ShortText text = ShortText::of("epoch=", format_iso_time(layout.epoch_ms),
                                   " timestamp_bits=", layout.timestamp_bits,
                                   " worker_bits=", layout.worker_bits);
    if (layout.datacenter_bits != 0)
        text << " datacenter_bits=" << layout.datacenter_bits;
    text << " sequence_bits=" << layout.sequence_bits;
    if (layout.tick_unit == TickUnit::microsecond)
        text << " tick_us=" << layout.tick_us();
    else if (layout.tick_us() != us_per_ms)
        text << " tick_ms=" << layout.tick_us() / us_per_ms;
    if (layout.sequence_first)
        text << " sequence_first=true";
    return text;
}

} // namespace snowflake::core
