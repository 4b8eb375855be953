// What one value of the input says: an ID in one of its spellings, or why it is none.
#include "cli/decode/reader.hpp"

#include <regex>

#include "core/layout/id_text.hpp"
#include "core/layout/layout_presets.hpp"
#include "core/layout/layout_text.hpp"
#include "core/support/ascii.hpp"

namespace snowflake::cli {
namespace {

using Match = std::match_results<std::string_view::const_iterator>;

// std::regex takes stack for each character, and nothing longer than this is an ID or a link to
// one.
bool matches(std::string_view text, const std::regex &pattern, Match &match) {
    return text.size() <= 1000 && std::regex_match(text.begin(), text.end(), match, pattern);
}

bool matches(std::string_view text, const std::regex &pattern) {
    Match match;
    return matches(text, pattern, match);
}

// A link or a mention tells whose ID it holds, and how that is written.
struct Link {
    const char *preset;
    const char *format;
    std::regex pattern;
};

const Link *find_link(std::string_view &text) {
    const auto url = [](const std::string &start) {
        return std::regex(R"((?:\w+://)?(?:[\w-]+\.)*)" + start + R"((?:[/?#]\S*)?)");
    };
    static const Link links[] = {
        {"twitter", "decimal", url(R"((?:twitter|x)\.com/[\w/]*status(?:es)?/(\d+))")},
        {"discord", "decimal", url(R"(discord(?:app)?\.com/\w+/(?:[@\w]+/)*(\d+))")},
        {"discord", "decimal", std::regex(R"(<(?:@[!&]?|#|a?:\w+:)(\d+)>)")},
        {"instagram", "shortcode", url(R"(instagram\.com/(?:[\w.]+/)?(?:p|tv|reels?)/([\w-]+))")},
        {"bluesky", "tid", url(R"([^/\s]+/(?:profile/[^/]+/|app\.bsky\.feed\.)post/(\w{13}))")},
        {"mastodon", "decimal", url(R"([^/\s]+/(?:@[^/]+|users/[^/]+/statuses)/(\d+))")},
        {nullptr, nullptr, std::regex(R"(\w+://[^?#\s]+/(\d\w*)/?(?:[?#]\S*)?)")},
    };
    if (text.find_first_of("/<") == std::string_view::npos)
        return nullptr;
    for (const Link &link : links) {
        if (Match match; matches(text, link.pattern, match)) {
            text = {match[1].first, match[1].second};
            return &link;
        }
    }
    return nullptr;
}

// IDs are copied out of SQL, code, spreadsheets (="1") and web pages, whose spaces do not break.
std::string_view unwrapped(std::string_view text) {
    return core::trim(text, " \t\r\n\"'`=,;()[]{}\xC2\xA0");
}

// Such as author_id, CreatedAt or 2024-01-31, all of which Instagram's alphabet can spell.
bool is_name_or_date(std::string_view text) {
    static const std::regex name(R"([\d-]+-\d+|)"
                                 R"((?:[a-z_-]+|[A-Z_-]+|)"
                                 R"([a-z]*(?:_?(?:[A-Z][a-z]{2,}|I[Dd]|At|By|Of|URL))+)\d?)");
    return text.size() <= core::base32_length && matches(text, name);
}

bool is_rounded(std::string_view text) {
    static const std::regex rounded(R"(\d[.,]\d+[eE]\+?1[5-8]|\d[eE]\+1[5-8]|\d{16,}[.,]0+)");
    return matches(text, rounded);
}

// Instagram's API appends the owner to an ID, and a private post's shortcode has 28 more
// characters.
std::string_view without_instagram_suffix(std::string_view text) {
    const std::string_view id = text.substr(0, text.find('_'));
    if (id.size() > 11 && is_digits(id))
        return id;
    return text.size() == 38 || text.size() == 39 ? text.substr(0, text.size() - 28) : text;
}

int64_t read_number(std::string_view text, const std::string &format) {
    const core::ParsedId parsed = format == "base32"      ? core::from_base32(text)
                                  : format == "base62"    ? core::from_base62(text)
                                  : format == "tid"       ? core::from_tid(text)
                                  : format == "shortcode" ? core::from_shortcode(text)
                                                          : core::from_decimal(text);
    if (const auto *number = std::get_if<int64_t>(&parsed))
        return *number;
    throw Failure(std::get<core::IdTextError>(parsed) == core::IdTextError::too_large
                      ? "in the format " + format + ", it is too large for a bigint"
                      : "it is not in the format " + format);
}

core::Layout read_layout(std::string_view text) {
    const core::ParsedLayout parsed = core::parse_layout(text);
    if (const auto *error = std::get_if<core::LayoutError>(&parsed))
        throw Failure(std::string("invalid layout: ") + error->detail.c_str() +
                      (error->hint.empty() ? "" : " ") + error->hint.c_str());
    return std::get<core::Layout>(parsed);
}

} // namespace

bool is_digits(std::string_view text) {
    return !text.empty() && core::skip(text, core::ascii_digits).empty();
}

bool is_grouped_number(std::string_view text) {
    static const std::regex grouped(R"(\d{1,3}(?:(?:[ ,._']|\xC2\xA0)\d{3}){2,})");
    return matches(unwrapped(text), grouped);
}

bool Reading::marks_column() const {
    static const std::regex long_number(R"(-?\d{17,20})");
    const std::string_view bare = unwrapped(text);
    if (number)
        return is_id() && (is_digits(bare) || !is_name_or_date(bare));
    return is_rounded(bare) || matches(bare, long_number) ||
           (bare.size() > 20 && is_grouped_number(bare));
}

bool Reading::is_label() const {
    static const std::regex numeral(R"([-+]?\d\S*|\w+://\S+)");
    const std::string_view bare = unwrapped(text);
    return !marks_column() && !matches(bare, numeral) && !is_grouped_number(bare);
}

Reader::Reader(const DecodeOptions &options)
    : layout_(read_layout(options.layout.value_or("default"))),
      layout_is_given_(options.layout.has_value()), format_(options.format) {
    const std::string given = options.layout.value_or("");
    const std::string_view start = core::skip(given, " \t,");
    for (const core::Preset &preset : core::presets) {
        if (preset.layout == layout_ ||
            core::equal_ignoring_case(start.substr(0, preset.name.size()), preset.name)) {
            preset_ = preset.name;
            is_changed_preset_ = preset.layout != layout_;
        }
    }
}

// Digits alone are decimal, unless padded. The other formats are known by their lengths. A system's
// own text differs from ours in its first character, so both can be read under its layout.
std::string Reader::guess_format(std::string_view text) const {
    const bool is_base32 = text.size() == core::base32_length;
    const bool is_base62 = text.size() == core::base62_length;
    std::string format = is_base32 ? "base32" : "base62";
    if (is_digits(text)) {
        if (text.starts_with('0') && (is_base32 || is_base62))
            throw Failure("it may be decimal or " + format + ", so give --format");
        return "decimal";
    }

    const char first = text.front();
    const bool starts_with_digit = is_digits(text.substr(0, 1));
    if (preset_ == "bluesky" && is_base32 && first >= '2' && first <= '7') {
        if (is_changed_preset_)
            throw Failure("it may be a TID or base32, so give --format");
        return "tid";
    }
    if (preset_ == "instagram" &&
        (text.size() == 10 || (is_base62 && !starts_with_digit && first != 'A')))
        return "shortcode";
    if (preset_ == "snowid" && text.size() == 10) // its base62 is not padded
        return "base62";

    if (!is_base32 && !is_base62)
        throw Failure("it is not a decimal number, 13 characters of base32 or 11 of base62");
    if (!starts_with_digit && text.find_first_of(core::ascii_digits) >= text.size() - 2)
        throw Failure("it looks like a word; if it is " + format + ", give --format");
    return format;
}

Reading Reader::read(std::string_view value) const {
    Reading reading{std::string(value), layout_, {}, {}};
    std::string_view text = unwrapped(value);
    if (text.empty() || text == "\\N" || core::equal_ignoring_case(text, "null"))
        return reading;

    const Link *link = find_link(text);
    const bool is_known_link = link != nullptr && link->preset != nullptr;
    if (is_known_link && !layout_is_given_)
        reading.layout = read_layout(link->preset);
    std::string format = is_known_link ? link->format : format_;
    if (preset_ == "instagram" || format == "shortcode")
        text = without_instagram_suffix(text);
    if (text.starts_with('+') && is_digits(text.substr(1)))
        text.remove_prefix(1);

    try {
        if (text.starts_with('-') && is_digits(text.substr(1)))
            throw Failure("it is negative, perhaps an unsigned ID that was stored as a bigint");
        if (!is_digits(text) && is_rounded(text))
            throw Failure("it has been rounded, as by a spreadsheet, so the ID is lost");
        if (!is_digits(text) && is_grouped_number(text))
            throw Failure("write it as one word, with digits alone");
        const int64_t number = read_number(text, format == "auto" ? guess_format(text) : format);
        if (!reading.layout.holds(number))
            throw Failure("it is too large for this layout, whose highest ID is " +
                          std::to_string(reading.layout.last_id()));
        reading.number = number;
    } catch (const Failure &failure) {
        reading.error = failure.what();
    }
    return reading;
}

} // namespace snowflake::cli
