// Finds the IDs in rows of text: a list of them, or one column of a table.
#include "cli/decode/table.hpp"

#include <algorithm>
#include <functional>
#include <iostream>
#include <regex>
#include <utility>

#include "cli/decode/csv.hpp"
#include "core/support/ascii.hpp"

namespace snowflake::cli {
namespace {

// Rarer characters come first: a file with semicolons has commas in its numbers.
constexpr std::string_view all_separators = "\t|;, ";

// An empty row, a rule or a footer of psql, or a fence of Markdown.
bool is_decoration(std::string_view text) {
    static const std::regex footer(R"(\(\d+ [^\d()]+\) *)");
    return core::skip(text, " \t,;|\"-+=:[]").empty() || text.starts_with("```") ||
           (text.starts_with('(') && text.size() < 50 &&
            std::regex_match(text.begin(), text.end(), footer));
}

bool is_same_name(std::string_view a, std::string_view b) {
    return core::equal_ignoring_case(core::trim(a, " "), core::trim(b, " "));
}

Failure several_columns(const Row &row, size_t first, size_t second) {
    return Failure(at_line(row.line) + "columns " + std::to_string(first + 1) + " and " +
                   std::to_string(second + 1) +
                   " could both be meant, so give --column with a name or a number");
}

} // namespace

Table::Table(const Reader &reader, Output &output, const std::string &column)
    : reader_(reader), output_(output) {
    if (!is_digits(column) || column.size() > 9)
        wanted_name_ = column;
    else if ((wanted_number_ = std::stoul(column)) == 0)
        throw Failure("--column counts from 1");
}

std::string_view Table::separators() const {
    return shape_ == Shape::unknown && separator_ != '|' ? all_separators
                                                         : std::string_view(&separator_, 1);
}

void Table::add(Row row) {
    if (row.line > 0 && is_decoration(row.text)) {
        if (shape_ == Shape::unknown && row.text.find("-+-") != std::string::npos)
            separator_ = '|'; // psql's rule
        return;
    }
    if (shape_ != Shape::unknown)
        return print(row);

    // IDs side by side are a list if that row is all, and columns if another follows.
    for (const char separator : all_separators)
        if (held_.size() == 1 && is_list(held_[0], separator))
            throw several_columns(held_[0], 0, 1);

    held_bytes_ += row.text.size();
    held_.push_back(std::move(row));
    examine(held_.back());
    if (shape_ != Shape::unknown) {
        pass_headings();
        for (const Row &held : std::exchange(held_, {}))
            print(held);
    } else if (held_.size() > max_held_rows || held_bytes_ > max_held_bytes) {
        finish();
    }
}

// No row has shown a column. Rows of one value can still be printed, or told what is wrong.
void Table::finish() {
    if (shape_ != Shape::unknown || held_.empty())
        return;
    if (!wanted_name_.empty())
        throw Failure("no column is named " + shown(wanted_name_));
    if (wanted_number_ > 0)
        throw Failure("found no ID in column " + std::to_string(wanted_number_));

    const Row &last = held_.back();
    for (const char separator : std::string_view("\t|;,"))
        if (split(last.text, separator).size() > 1 && !is_list(last, separator) &&
            !is_grouped_number(last.text) && !reader_.read(last.text).marks_column())
            throw Failure(at_line(last.line) + "found no column with an ID of this layout so far; "
                                               "check --layout, or give --column");
    shape_ = Shape::list;
    for (const Row &held : std::exchange(held_, {}))
        print(held);
}

Table::Cells Table::cells(const Row &row, char separator) const {
    Cells cells;
    for (const std::string &field : split(row.text, separator))
        cells.push_back(reader_.read(field));
    return cells;
}

// Whether the row has several IDs and nothing else.
bool Table::is_list(const Row &row, char separator) const {
    if (is_chosen_by_user())
        return false;
    Cells all = cells(row, separator);
    std::erase_if(all, std::mem_fn(&Reading::is_null));
    return all.size() > 1 && std::ranges::all_of(all, &Reading::marks_column);
}

// The columns that could be meant. A second spelling of the first one's ID does not count.
std::vector<size_t> Table::candidates(const Cells &cells, bool old_keys_count) const {
    std::vector<size_t> found;
    for (size_t i = 0; i < cells.size(); i++) {
        const Reading &cell = cells[i];
        bool is_candidate = cell.marks_column() || (old_keys_count && cell.is_old_key());
        if (!wanted_name_.empty())
            is_candidate = is_same_name(cell.text, wanted_name_);
        else if (wanted_number_ > 0)
            is_candidate = is_candidate && i + 1 == wanted_number_;
        else if (!found.empty() && cell.number && cell.number == cells[found[0]].number)
            is_candidate = false;
        if (is_candidate)
            found.push_back(i);
    }
    return found;
}

// Leaves the shape unknown if the row does not show it. An old key shows a column only where there
// is no other to choose.
void Table::examine(const Row &row) {
    const Cells whole = {reader_.read(row.text)};
    const bool is_one_value = row.text.find_first_of("\t|;,") == std::string::npos ||
                              (!whole[0].number && whole[0].marks_column());
    if (is_one_value && !candidates(whole, true).empty())
        return start(is_chosen_by_user() ? Shape::columns : Shape::list, ',', 0, 1);
    examine_columns(row, false);
    if (shape_ == Shape::unknown && wanted_number_ > 0)
        examine_columns(row, true);
}

void Table::examine_columns(const Row &row, bool old_keys_count) {
    for (const char separator : separators()) {
        const Cells all = cells(row, separator);
        const std::vector<size_t> found = candidates(all, old_keys_count);
        if (all.size() < 2 || found.empty())
            continue;
        if (separator == ' ' && is_list(row, separator))
            return start(Shape::list, ',', 0, 1);
        // A title may mention an ID, a year or the name of a column.
        if (separator == ' ' && all[0].is_label() && (wanted_number_ == 0 || old_keys_count))
            return;
        if (held_.size() == 1 && is_list(row, separator))
            return;
        if (found.size() > 1)
            throw several_columns(row, found[0], found[1]);
        return start(Shape::columns, separator, found[0], all.size());
    }
}

void Table::start(Shape shape, char separator, size_t column, size_t width) {
    shape_ = shape;
    separator_ = separator;
    column_ = column;
    width_ = width;
}

// The data starts after the last row that has only labels.
void Table::pass_headings() {
    const auto is_heading = [&](const Row &row) {
        const Cells all = cells(row, separator_);
        return std::ranges::all_of(all, &Reading::is_label) &&
               (all.size() <= column_ || !all[column_].is_null());
    };
    const auto header = wanted_name_.empty()
                            ? std::find_if(held_.rbegin() + 1, held_.rend(), is_heading)
                            : held_.rbegin();
    if (header == held_.rend())
        return;
    header_ = header->text;
    if (const Cells all = cells(*header, separator_);
        wanted_name_.empty() && column_ < all.size() && all[column_].is_id())
        std::cerr << "pg_snowflake: " << at_line(header->line) << "took "
                  << shown(all[column_].text) << " for a header, though it spells an ID\n";
    held_.erase(held_.begin(), header.base());
}

void Table::print(const Row &row) {
    // Files that were joined repeat their header.
    if (row.text == header_ && row.line > 0)
        return;
    if (shape_ == Shape::list)
        print_list(row);
    else
        print_column(row);
}

void Table::print_list(const Row &row) {
    const Reading whole = reader_.read(core::trim(row.text, " \t"));
    if (whole.number || is_grouped_number(row.text))
        return output_.print(whole, row.line);
    const auto *separator = std::ranges::find_if(
        all_separators, [&](char candidate) { return is_list(row, candidate); });
    for (const Reading &cell : cells(row, separator == all_separators.end() ? ' ' : *separator))
        if (!cell.is_null() || whole.is_null())
            output_.print(cell, row.line);
}

void Table::print_column(const Row &row) {
    const std::vector<std::string> fields =
        width_ == 1 ? std::vector{row.text} : split(row.text, separator_);
    // With a separator too many, the field at that place may belong to another column.
    if (fields.size() <= column_ || (fields.size() > width_ && column_ > 0 && separator_ != ' '))
        return output_.refuse(row.text, row.line,
                              "the row has " + std::to_string(fields.size()) + " fields, not " +
                                  std::to_string(width_));

    const Reading reading = reader_.read(fields[column_]);
    if (!is_chosen_by_user()) {
        for (size_t i = 0; i < fields.size(); i++) {
            if (i == column_ || !is_digits(fields[i]))
                continue;
            if (const Reading other = reader_.read(fields[i]);
                other.is_id() && other.number != reading.number)
                throw several_columns(row, std::min(i, column_), std::max(i, column_));
        }
    }
    // psql marks a value that goes on in the next line with a plus sign.
    const bool goes_on =
        separator_ == '|' && (row.text.ends_with('+') || row.text.find("+|") != std::string::npos);
    if (!std::exchange(is_continued_, goes_on) || !reading.is_null())
        output_.print(reading, row.line);
}

} // namespace snowflake::cli
