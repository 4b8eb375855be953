// Finds the IDs in JSON. The parser reports each value as it passes, so no document is held.
#include "cli/decode/json.hpp"

#include <cctype>
#include <utility>

#include <nlohmann/json.hpp>

namespace snowflake::cli {
namespace {

class Finder final : public nlohmann::json::json_sax_t {
public:
    Finder(const Reader &reader, Output &output, const std::string &column)
        : reader_(reader), output_(output), is_chosen_by_user_(!column.empty()) {
        if (is_chosen_by_user_)
            chosen_ = column;
    }

    bool null() override { return value(""); }
    bool boolean(bool truth) override { return value(truth ? "true" : "false"); }
    bool number_integer(int64_t number) override { return value(std::to_string(number)); }
    bool number_unsigned(uint64_t number) override { return value(std::to_string(number)); }
    bool number_float(double, const std::string &text) override { return value(text); }
    bool string(std::string &text) override { return value(text); }
    bool binary(binary_t &) override { return true; }
    bool start_object(size_t) override { return open(false); }
    bool start_array(size_t) override { return open(true); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool key(std::string &name) override {
        levels_.back().name = name;
        return true;
    }

    bool parse_error(size_t, const std::string &token, const nlohmann::json::exception &) override {
        // The text that was read last is at the end.
        throw Failure("the input starts as JSON does, but is not valid JSON near " +
                      shown(token.substr(token.size() - std::min<size_t>(token.size(), 20))));
    }

    void finish() {
        if (last_)
            output_.print(*last_, 0);
        else if (is_chosen_by_user_)
            throw Failure("no member of the JSON has the path " + shown(*chosen_));
        else if (!held_.empty())
            throw Failure("found no ID of this layout so far; check --layout, or give --column");
    }

private:
    // A list has no name, unless it is a row in a list of lists. Its values are then numbered.
    struct Level {
        bool is_list;
        std::string name;
        size_t count = 0;
    };

    void count_element() {
        if (levels_.size() > 1 && levels_.back().is_list && levels_.end()[-2].is_list)
            levels_.back().name = std::to_string(++levels_.back().count);
    }

    bool open(bool is_list) {
        if (levels_.size() == 100)
            throw Failure("the JSON is nested more than 100 deep");
        count_element();
        levels_.push_back({is_list, {}});
        return true;
    }

    bool close() {
        levels_.pop_back();
        return true;
    }

    bool value(const std::string &text) {
        count_element();
        std::string path;
        for (const Level &level : levels_)
            path += (path.empty() || level.name.empty() ? "" : ".") + level.name;

        if (path == chosen_)
            print(reader_.read(text));
        else if (!is_chosen_by_user_)
            consider(path, reader_.read(text));
        return true;
    }

    void consider(const std::string &path, const Reading &reading) {
        if (!chosen_ && (path.empty() || reading.marks_column())) {
            chosen_ = path;
            for (const auto &[its_path, earlier] : std::exchange(held_, {}))
                if (its_path == path)
                    print(earlier);
            print(reading);
        } else if (!chosen_) {
            held_.emplace_back(path, reading);
            held_bytes_ += path.size() + reading.text.size();
            if (held_.size() > max_held_rows || held_bytes_ > max_held_bytes)
                finish();
        } else if (reading.is_id() && reading.marks_column() &&
                   (!last_ || reading.number != last_->number)) {
            throw Failure(shown(*chosen_) + " and " + shown(path) +
                          " could both be meant, so give --column with one of them");
        }
    }

    // Each value waits for the next, so that none is printed from an object that has two IDs.
    void print(const Reading &reading) {
        if (const auto earlier = std::exchange(last_, reading))
            output_.print(*earlier, 0);
    }

    const Reader &reader_;
    Output &output_;
    const bool is_chosen_by_user_;
    std::optional<std::string> chosen_;
    std::optional<Reading> last_;
    std::vector<Level> levels_;
    std::vector<std::pair<std::string, Reading>> held_;
    size_t held_bytes_ = 0;
};

bool has_more(FILE *input) {
    int next = ' ';
    while (std::isspace(next) != 0)
        next = std::getc(input);
    return std::ungetc(next, input) != EOF;
}

} // namespace

void decode_json(FILE *input, const Reader &reader, Output &output, const std::string &column) {
    Finder finder(reader, output, column);
    while (has_more(input))
        nlohmann::json::sax_parse(input, &finder, nlohmann::json::input_format_t::json, false);
    finder.finish();
}

} // namespace snowflake::cli
