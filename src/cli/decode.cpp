// pg_snowflake decode: the fields of IDs, read by the same core as in the server.
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <ctime>
#include <iostream>
#include <sstream>
#include <string_view>

#include <unistd.h>

#include "cli/commands.hpp"
#include "core/layout/id_text.hpp"
#include "core/layout/layout_text.hpp"
#include "core/support/ascii.hpp"

namespace snowflake::cli {
namespace {

bool has_only(std::string_view text, std::string_view chars) {
    return !text.empty() && core::skip(text, chars).empty();
}

int64_t read_decimal(std::string_view text) {
    int64_t id = 0;
    if (!has_only(text, core::ascii_digits))
        throw Failure("it is not a decimal number");
    if (std::from_chars(text.data(), text.data() + text.size(), id).ec != std::errc())
        throw Failure("it is too large for a bigint");
    return id;
}

int64_t unwrap(const core::ParsedId &parsed, const std::string &format) {
    if (const auto *id = std::get_if<int64_t>(&parsed))
        return *id;
    throw Failure(std::get<core::IdTextError>(parsed) == core::IdTextError::too_large
                      ? "as " + format + ", it is too large for a bigint"
                      : "it is not " + format);
}

// Base32 and base62 are known by their full lengths. Digits alone are decimal, unless padded.
std::string guess_format(std::string_view text) {
    const bool is_base32 = text.size() == core::base32_length;
    const bool is_base62 = text.size() == core::base62_length;
    if (has_only(text, core::ascii_digits)) {
        if (text.starts_with('0') && (is_base32 || is_base62))
            throw Failure(std::string("it may be decimal or ") + (is_base32 ? "base32" : "base62") +
                          ", so give --format");
        return "decimal";
    }
    if (has_only(text, "0123456789,._'"))
        throw Failure("write it with digits alone, and put spaces or line breaks between IDs");
    if (has_only(text, "0123456789,.eE+") && text.find_first_of(",.+") != std::string_view::npos)
        throw Failure("it has been rounded, as by a spreadsheet, so the ID is lost");
    if (!is_base32 && !is_base62)
        throw Failure("it is not a decimal number, 13 characters of base32 or 11 of base62");
    return is_base32 ? "base32" : "base62";
}

int64_t read_id(std::string_view text, const std::string &given_format) {
    if (text.starts_with('-') && has_only(text.substr(1), core::ascii_digits))
        throw Failure("it is negative, perhaps an unsigned ID that was stored as a bigint");
    if (text.starts_with('+'))
        text.remove_prefix(1);
    const std::string format = given_format == "auto" ? guess_format(text) : given_format;
    if (format == "decimal")
        return read_decimal(text);
    return unwrap(format == "base32" ? core::from_base32(text) : core::from_base62(text), format);
}

// As in 175 928 847, which would otherwise pass for three IDs.
bool is_grouped_number(const std::vector<std::string> &words) {
    return words.size() > 1 && words[0].size() <= 3 && has_only(words[0], core::ascii_digits) &&
           std::all_of(words.begin() + 1, words.end(), [](const std::string &word) {
               return word.size() == 3 && has_only(word, core::ascii_digits);
           });
}

// Every time of a layout has the same number of decimals, so that the output sorts and lines up.
void print_time(core::Timestamp time, const core::Layout &layout) {
    const int64_t unix_ms = core::floor_unix_ms(time);
    const auto ms = static_cast<int>((unix_ms % 1000 + 1000) % 1000);
    const time_t seconds = (unix_ms - ms) / 1000;
    tm utc = {};
    gmtime_r(&seconds, &utc);
    std::printf("%04d-%02d-%02dT%02d:%02d:%02d.%03d", utc.tm_year + 1900, utc.tm_mon + 1,
                utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, ms);
    if (layout.tick_us() % core::us_per_ms != 0)
        std::printf("%03d", core::us_past_ms(time));
    std::printf("Z");
}

class Decoder {
public:
    Decoder(const core::Layout &layout, const std::string &format)
        : layout_(layout), format_(format) {}

    // `line` is 0 for an argument.
    void decode_words(const std::string &text, int64_t line) {
        std::istringstream stream(text);
        std::vector<std::string> words;
        for (std::string word; stream >> word;)
            words.push_back(word);
        if (is_grouped_number(words) || (words.empty() && line == 0))
            return refuse(text, line, "write each ID as one word");

        for (const std::string &word : words) {
            try {
                // IDs are often copied out of JSON, SQL or CSV.
                if (const std::string_view id = core::trim(word, "\"',;"); !id.empty() || line == 0)
                    print(read_id(id, format_));
            } catch (const Failure &failure) {
                refuse(word, line, failure.what());
            }
        }
    }

    int status() const { return status_; }

private:
    void print(int64_t id) {
        if (!layout_.holds(id))
            throw Failure("it is too large for this layout, whose highest ID is " +
                          std::to_string(layout_.last_id()));
        if (needs_header_)
            std::printf("%-19s\t%-24s\tworker\tseq\tbase32\n", "id", "time");
        needs_header_ = false;
        std::printf(on_terminal_ ? "%-19lld\t" : "%lld\t", static_cast<long long>(id));
        print_time(layout_.time_of(id), layout_);
        std::printf("\t%d\t%d\t%.13s\n", layout_.worker_of(id), layout_.sequence_of(id),
                    core::to_base32(id).data());
    }

    void refuse(std::string_view text, int64_t line, const std::string &reason) {
        std::cerr << "pg_snowflake: error: "
                  << (line > 0 ? "line " + std::to_string(line) + ": " : "") << "cannot read ID "
                  << core::quoted(text).view() << ": " << reason << '\n';
        status_ = status_found;
    }

    const core::Layout &layout_;
    const std::string &format_;
    const bool on_terminal_ = isatty(STDOUT_FILENO) != 0;
    bool needs_header_ = on_terminal_;
    int status_ = status_ok;
};

} // namespace

int decode(const DecodeOptions &options) {
    const core::ParsedLayout parsed = core::parse_layout(options.layout);
    if (const auto *error = std::get_if<core::LayoutError>(&parsed))
        throw Failure(std::string("invalid layout: ") + error->detail.c_str() +
                      (error->hint.empty() ? "" : " ") + error->hint.c_str());

    Decoder decoder(std::get<core::Layout>(parsed), options.format);
    for (const std::string &argument : options.ids)
        decoder.decode_words(argument, 0);
    if (options.ids.empty()) {
        constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
        std::cin.tie(nullptr);
        int64_t number = 0;
        for (std::string line; std::getline(std::cin, line);) {
            if (line.starts_with(byte_order_mark))
                line.erase(0, byte_order_mark.size());
            decoder.decode_words(line, ++number);
        }
        if (std::ferror(stdin) != 0)
            throw Failure("could not read standard input");
    }
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
        throw Failure("could not write to standard output");
    return decoder.status();
}

} // namespace snowflake::cli
