// Finds the IDs in rows of text: a list of them, or one column of a table.
//
// The first row that has an ID shows the separator and the column. The rows before it are held
// until then, since they may be titles, a header, or rows with old keys.
#pragma once

#include <vector>

#include "cli/decode/output.hpp"

namespace snowflake::cli {

struct Row {
    std::string text;
    int64_t line = 0;
};

class Table {
public:
    // `column` is a name, a number from 1, or empty.
    Table(const Reader &reader, Output &output, const std::string &column);

    void add(Row row);
    void finish();

    // Those that are still possible.
    std::string_view separators() const;

private:
    using Cells = std::vector<Reading>;
    enum class Shape { unknown, list, columns };

    bool is_chosen_by_user() const { return wanted_number_ > 0 || !wanted_name_.empty(); }
    Cells cells(const Row &row, char separator) const;
    bool is_list(const Row &row, char separator) const;
    std::vector<size_t> candidates(const Cells &cells, bool old_keys_count) const;
    void examine(const Row &row);
    void examine_columns(const Row &row, bool old_keys_count);
    void start(Shape shape, char separator, size_t column, size_t width);
    void pass_headings();
    void print(const Row &row);
    void print_list(const Row &row);
    void print_column(const Row &row);

    const Reader &reader_;
    Output &output_;
    std::string wanted_name_;
    size_t wanted_number_ = 0;

    std::vector<Row> held_;
    size_t held_bytes_ = 0;

    Shape shape_ = Shape::unknown;
    char separator_ = ' ';
    size_t column_ = 0;
    size_t width_ = 1;
    std::string header_;
    bool is_continued_ = false;
};

} // namespace snowflake::cli
