// Numbers that someone gave as an epoch, and probably did not mean as Unix milliseconds.
#include "core/layout/epoch_number.hpp"

#include "core/layout/iso_time.hpp"

namespace snowflake::core {
namespace {

// Dates without their separators. Y is a year of four digits, y a recent one of two, and x any
// number but zero. No form has 13 digits, as Unix milliseconds have had since 2001.
constexpr auto date_forms = std::to_array<std::string_view>({
    "YYYYx",        "YYYYxx",         "YYYYxxx",        "xYYYY",          "xxYYYY",
    "xxxYYYY",      "xxxxYYYY",       "yyMMDD",         "DDMMyy",         "MMDDyy",
    "DMMyy",        "MDDyy",          "YYYYMMDDhhmm",   "DDMMYYYYhhmm",   "MMDDYYYYhhmm",
    "yyMMDDhhmmss", "YYYYMMDDhhmmss", "DDMMYYYYhhmmss", "MMDDYYYYhhmmss",
});

bool fits(char field, int number) {
    switch (field) {
    case 'Y':
        return number >= 1900 && number <= 2199;
    case 'y':
        return number < 40;
    case 'M':
        return number >= 1 && number <= 12;
    case 'D':
        return number >= 1 && number <= 31;
    case 'h':
        return number < 24;
    case 'm':
    case 's':
        return number < 60;
    default:
        return number > 0;
    }
}

bool has_form(std::string_view digits, std::string_view form) {
    if (digits.size() != form.size())
        return false;
    for (size_t i = 0; i < form.size();) {
        const char field = form[i];
        int number = 0;
        for (; i < form.size() && form[i] == field; i++)
            number = number * 10 + (digits[i] - '0');
        if (!fits(field, number))
            return false;
    }
    return true;
}

bool looks_like_date(int64_t number, std::string_view digits) {
    // Spreadsheets count days from 1900. These are the years 2000 to 2049.
    const bool spreadsheet_date = digits.size() == 5 && number >= 36526 && number <= 54788;
    return spreadsheet_date || std::ranges::any_of(date_forms, [&](std::string_view form) {
               return has_form(digits, form);
           });
}

// Any time from 2001 to 2286, or a whole hour from 1973 on.
bool looks_like_seconds(int64_t number) {
    const int64_t least = number % 3600 == 0 ? 100'000'000 : 1'000'000'000;
    return number >= least && number <= 10'000'000'000;
}

LayoutError mistaken(std::string_view text, const char *likeness, const ShortText &hint) {
    return {LayoutError::Kind::out_of_range,
            ShortText::of("The epoch ", text, " looks like ", likeness,
                          ", but a number is read as milliseconds."),
            hint};
}

} // namespace

std::optional<LayoutError> check_epoch_number(int64_t number, std::string_view text) {
    if (number <= 0)
        return std::nullopt;
    if (looks_like_seconds(number))
        return mistaken(ShortText::of(number).view(), "Unix seconds",
                        ShortText::of("Write epoch=", number * 1000,
                                      " or epoch=", format_iso_time(number * 1000), "."));
    if (number >= 1900 && number <= 2199)
        return mistaken(ShortText::of(number).view(), "a year",
                        ShortText::of("Write epoch=", number, "-01-01."));
    if (looks_like_date(number, text))
        return mistaken(text, "a date",
                        ShortText::of("Write a date as epoch=2024-01-31. To keep the meaning of "
                                      "this number, write epoch=",
                                      format_iso_time(number), "."));
    return std::nullopt;
}

} // namespace snowflake::core
