// ISO 8601 dates and timestamps, read and written alike in every locale and time zone.
//
// No library does this job for both the server and the embedded library. PostgreSQL's parser is
// not there for the latter, and depends on the session's settings. GCC has std::chrono::parse only
// from version 14. strptime reads no fractions, and accepts 2023-02-29 and 24-01-01.
#include "core/layout/iso_time.hpp"

#include <chrono>

#include "core/support/ascii.hpp"

namespace snowflake::core {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

// Consumes text from left to right. It remembers any failure, so that the caller checks only once,
// at the end.
class Reader {
public:
    explicit Reader(std::string_view text) : rest_(text) {}

    bool at_end() const { return rest_.empty(); }
    bool succeeded() const { return at_end() && !failed_; }
    size_t digits_ahead() const { return rest_.size() - skip(rest_, ascii_digits).size(); }

    void require(bool condition) { failed_ = failed_ || !condition; }

    bool take(std::string_view word) {
        const bool found = equal_ignoring_case(rest_.substr(0, word.size()), word);
        rest_.remove_prefix(found ? word.size() : 0);
        return found;
    }

    bool take_spaces() {
        const size_t before = rest_.size();
        rest_ = skip(rest_, ascii_spaces);
        return rest_.size() < before;
    }

    int take_number(size_t min_digits, size_t max_digits) {
        const size_t count = std::min(digits_ahead(), max_digits);
        require(count >= min_digits);
        int number = 0;
        for (const char digit : rest_.substr(0, count))
            number = number * 10 + (digit - '0');
        rest_.remove_prefix(count);
        return number;
    }

private:
    std::string_view rest_;
    bool failed_ = false;
};

// 2024-01-31, 2024/01/31, 20240131, or 2024-01 for the first of the month.
chrono::sys_days read_date(Reader &in) {
    const int year = in.take_number(4, 4);
    const bool slashes = in.take("/");
    const bool extended = slashes || in.take("-");
    const int month = in.take_number(extended ? 1 : 2, 2);
    int day = 1;
    if (!extended || !in.at_end()) {
        in.require(in.take(slashes ? "/" : "-") == extended);
        day = in.take_number(extended ? 1 : 2, 2);
    }
    const chrono::year_month_day date = chrono::year(year) / month / day;
    in.require(date.ok());
    return date.ok() ? chrono::sys_days(date) : chrono::sys_days();
}

chrono::milliseconds read_fraction(Reader &in) {
    in.require(in.digits_ahead() > 0);
    int ms = 0;
    for (int place = 100; in.digits_ahead() > 0; place /= 10) {
        const int digit = in.take_number(1, 1);
        in.require(place > 0 || digit == 0);
        ms += digit * place;
    }
    return chrono::milliseconds(ms);
}

// 09, 09:30, 09:30:15 or 09:30:15.250, with or without the colons: a time of day, or an offset.
chrono::milliseconds read_clock(Reader &in) {
    // Three digits could be 9:30 or 93:0.
    in.require(in.digits_ahead() == 1 || in.digits_ahead() % 2 == 0);
    chrono::milliseconds time = chrono::hours(in.take_number(1, 2));
    for (const chrono::seconds unit : {60s, 1s}) {
        if (!in.take(":") && in.digits_ahead() == 0)
            return time;
        const int count = in.take_number(2, 2);
        in.require(count < 60);
        time += count * unit;
    }
    return in.take(".") || in.take(",") ? time + read_fraction(in) : time;
}

// Returns how far the zone is ahead of UTC.
chrono::milliseconds read_zone(Reader &in) {
    if (in.at_end() || in.take("z") || in.take("utc") || in.take("gmt"))
        return 0ms;
    const bool west = in.take("-");
    in.require(west || in.take("+"));
    const chrono::milliseconds offset = read_clock(in);
    in.require(offset < 16h); // as in PostgreSQL
    return west ? -offset : offset;
}

ShortText padded(int64_t number, size_t width) {
    const ShortText digits = ShortText::of(number);
    return ShortText::of(std::string_view("0000", width - digits.view().size()), digits);
}

} // namespace

std::optional<int64_t> parse_iso_time(std::string_view text) {
    Reader in(text);
    chrono::sys_time<chrono::milliseconds> time = read_date(in);
    const bool spaced = in.take_spaces();
    if (in.take("t") || (spaced && in.digits_ahead() > 0)) {
        const chrono::milliseconds time_of_day = read_clock(in);
        in.require(time_of_day <= 24h);
        time += time_of_day;
        in.take_spaces();
    } else {
        // A minus right after a date is more likely a slip for the "T" than an offset.
        in.require(spaced || !in.take("-"));
    }
    time -= read_zone(in);
    if (!in.succeeded())
        return std::nullopt;
    return time.time_since_epoch().count();
}

ShortText format_iso_time(int64_t unix_ms, int extra_us) {
    const chrono::sys_time<chrono::milliseconds> time{chrono::milliseconds(unix_ms)};
    const chrono::sys_days midnight = chrono::floor<chrono::days>(time);
    const chrono::year_month_day date(midnight);
    ShortText text = ShortText::of(padded(static_cast<int>(date.year()), 4), "-",
                                   padded(static_cast<unsigned>(date.month()), 2), "-",
                                   padded(static_cast<unsigned>(date.day()), 2));
    if (time == midnight && extra_us == 0)
        return text;

    const chrono::hh_mm_ss clock(time - midnight);
    text << "T" << padded(clock.hours().count(), 2) << ":" << padded(clock.minutes().count(), 2)
         << ":" << padded(clock.seconds().count(), 2);
    if (clock.subseconds() != 0ms || extra_us != 0)
        text << "." << padded(clock.subseconds().count(), 3);
    if (extra_us != 0)
        text << padded(extra_us, 3);
    return text << "Z";
}

} // namespace snowflake::core
