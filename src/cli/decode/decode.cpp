// pg_snowflake decode: the fields of IDs, read by the same core as in the server.
#include <algorithm>
#include <cstdio>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/decode/csv.hpp"
#include "cli/decode/json.hpp"
#include "cli/decode/table.hpp"

namespace snowflake::cli {
namespace {

int peek() {
    return std::ungetc(std::getc(stdin), stdin);
}

// The lines of standard input, which may end in LF, CRLF or CR.
class Lines {
public:
    // Returns false at the end of the input.
    bool append_to(std::string &text) {
        int byte = getc_unlocked(stdin);
        if (follows_cr_ && byte == '\n')
            byte = getc_unlocked(stdin);
        if (byte == EOF)
            return false;
        number_++;
        for (; byte != EOF && byte != '\n' && byte != '\r'; byte = getc_unlocked(stdin)) {
            if (number_ == 1 && (byte == 0 || byte >= 0xFE))
                throw Failure("the input is not UTF-8 text; save it as UTF-8, or convert it with "
                              "iconv -f UTF-16 -t UTF-8");
            if (text.size() >= max_held_bytes)
                throw Failure(at_line(number_) + "the row is longer than 16 MB");
            if (byte != 0)
                text += static_cast<char>(byte);
        }
        follows_cr_ = byte == '\r';
        return true;
    }

    int64_t number() const { return number_; }

private:
    int64_t number_ = 0;
    bool follows_cr_ = false;
};

// A quoted field of CSV may have line breaks. psql's tables quote nothing.
void complete_quoted_field(Row &row, Lines &lines, std::string_view separators) {
    const auto quotes_are = [&](Quotes state) {
        return std::ranges::any_of(separators, [&](char separator) {
            return separator != '|' && separator != ' ' &&
                   check_quotes(row.text, separator) == state;
        });
    };
    auto quotes = std::ranges::count(row.text, '"');
    if (quotes % 2 == 0 || !quotes_are(Quotes::open))
        return;
    for (auto end = std::ssize(row.text); quotes % 2 != 0; end = std::ssize(row.text)) {
        if (!lines.append_to(row.text += ' '))
            break;
        quotes += std::count(row.text.begin() + end, row.text.end(), '"');
    }
    if (!quotes_are(Quotes::closed))
        throw Failure(at_line(row.line) + "a field starts with a quote, but does not end with one");
}

void decode_input(const Reader &reader, Output &output, const std::string &column) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    Table table(reader, output, column);
    Lines lines;
    Row row;
    for (const char byte : byte_order_mark)
        if (static_cast<char>(peek()) == byte)
            row.text += static_cast<char>(std::getc(stdin));

    for (bool is_first = true;; row = {}) {
        while (is_first && peek() == ' ')
            std::getc(stdin);
        if (is_first && (peek() == '[' || peek() == '{'))
            return decode_json(stdin, reader, output, column);
        if (!lines.append_to(row.text))
            return table.finish();
        if (row.text.starts_with(byte_order_mark))
            row.text.erase(0, byte_order_mark.size());
        is_first = is_first && row.text.empty();
        row.line = lines.number();
        complete_quoted_field(row, lines, table.separators());
        table.add(std::move(row));
    }
}

} // namespace

int decode(const DecodeOptions &options) {
    const Reader reader(options);
    Output output;
    if (options.ids.empty())
        decode_input(reader, output, options.column);
    for (const std::string &argument : options.ids) {
        if (reader.read(argument).is_null()) {
            output.refuse(argument, 0, "it is empty");
            continue;
        }
        Table table(reader, output, options.column);
        std::istringstream lines(argument);
        for (std::string line; std::getline(lines, line);)
            table.add({line});
        table.finish();
    }
    if (std::ferror(stdin) != 0)
        throw Failure("could not read standard input");
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
        throw Failure("could not write to standard output");
    return output.status();
}

} // namespace snowflake::cli
