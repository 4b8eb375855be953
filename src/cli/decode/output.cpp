// The rows that decode prints, and its complaints.
#include "cli/decode/output.hpp"

#include <cstdio>
#include <ctime>
#include <iostream>

#include "core/layout/id_text.hpp"
#include "core/layout/layout_error.hpp"

namespace snowflake::cli {
namespace {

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

} // namespace

void Output::print(const Reading &reading, int64_t line) {
    if (!reading.error.empty())
        return refuse(reading.text, line, reading.error);
    if (needs_header_)
        std::printf("%-19s\t%-24s\tworker\tseq\tbase32\n", "id", "time");
    needs_header_ = false;

    const int64_t id = reading.number.value_or(0);
    if (reading.number)
        std::printf(on_terminal_ ? "%-19lld" : "%lld", static_cast<long long>(id));
    std::printf("\t");
    if (reading.is_id()) {
        const core::Layout &layout = reading.layout;
        print_time(layout.time_of(id), layout);
        std::printf("\t%d\t%d\t%.13s\n", layout.worker_of(id), layout.sequence_of(id),
                    core::to_base32(id).data());
    } else {
        std::printf("\t\t\t\n");
    }
}

void Output::refuse(std::string_view text, int64_t line, const std::string &reason) {
    std::cerr << "pg_snowflake: error: " << at_line(line) << "cannot read ID " << shown(text)
              << ": " << reason << '\n';
    status_ = status_found;
}

std::string at_line(int64_t line) {
    return line > 0 ? "line " + std::to_string(line) + ": " : "";
}

std::string shown(std::string_view text) {
    return std::string(core::quoted(text).view());
}

} // namespace snowflake::cli
