// Splitting a row into its fields, with libcsv.
#include "cli/decode/csv.hpp"

#include <iterator>
#include <sstream>

#include <csv.h>

namespace snowflake::cli {
namespace {

using Fields = std::vector<std::string>;

Quotes parse(std::string_view row, char separator, char quote, int options, Fields &fields) {
    const auto add_field = [](void *text, size_t length, void *list) noexcept {
        static_cast<Fields *>(list)->emplace_back(
            std::string_view(static_cast<const char *>(text), length));
    };
    csv_parser parser;
    csv_init(&parser, options);
    csv_set_delim(&parser, separator);
    csv_set_quote(&parser, quote);
    csv_set_blk_size(&parser, row.size() + 1);

    fields.clear();
    const size_t parsed = csv_parse(&parser, row.data(), row.size(), add_field, nullptr, &fields);
    csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI); // reports a quote that is still open
    Quotes quotes = Quotes::closed;
    if (parsed < row.size())
        quotes = Quotes::misplaced;
    else if (csv_fini(&parser, add_field, nullptr, &fields) != 0)
        quotes = Quotes::open;
    csv_free(&parser);
    return quotes;
}

} // namespace

Quotes check_quotes(std::string_view row, char separator) {
    Fields fields;
    return parse(row, separator, '"', CSV_STRICT, fields);
}

Fields split(std::string_view row, char separator) {
    if (separator == ' ') {
        std::istringstream words{std::string(row)};
        return {std::istream_iterator<std::string>(words), {}};
    }
    // No row has a NUL, so with that for the quote, nothing is quoted.
    Fields fields;
    if (parse(row, separator, '"', 0, fields) != Quotes::closed)
        parse(row, separator, '\0', 0, fields);
    return fields;
}

} // namespace snowflake::cli
