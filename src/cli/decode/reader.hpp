// What one value of the input says: an ID in one of its spellings, or why it is none.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/commands.hpp"
#include "core/layout/layout.hpp"

namespace snowflake::cli {

struct Reading {
    std::string text; // as it was given
    core::Layout layout;
    std::optional<int64_t> number; // an ID, or an old key from the layout's first hour
    std::string error;             // with neither a number nor an error, the value is a null

    bool is_id() const { return number && layout.is_id(*number); }
    bool is_old_key() const { return number && !is_id() && !is_label(); }
    bool is_null() const { return !number && error.empty(); }

    // Whether the value marks its column as one of IDs. A damaged ID does, so that it is reported.
    // A name does not, even if it happens to spell an ID.
    bool marks_column() const;

    // Whether it could be part of a title or a header.
    bool is_label() const;
};

class Reader {
public:
    explicit Reader(const DecodeOptions &options);
    Reading read(std::string_view value) const;

private:
    std::string guess_format(std::string_view text) const;

    core::Layout layout_;
    bool layout_is_given_;
    std::string format_;
    std::string_view preset_; // the one that the layout equals, or starts from
    bool is_changed_preset_ = false;
};

bool is_digits(std::string_view text);

// As in 175,928,847, which would otherwise pass for three numbers.
bool is_grouped_number(std::string_view text);

} // namespace snowflake::cli
