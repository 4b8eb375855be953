// The rows that decode prints, and its complaints.
#pragma once

#include <unistd.h>

#include "cli/decode/reader.hpp"

namespace snowflake::cli {

// How much of the input may be held: as one line, or while the column of the IDs is not yet known.
inline constexpr size_t max_held_bytes = 16 << 20;
inline constexpr size_t max_held_rows = 10'000;

class Output {
public:
    // `line` is 0 where there is none to name. An old key or a null gets a row with empty fields,
    // so that the rows stay in step with the input's.
    void print(const Reading &reading, int64_t line);
    void refuse(std::string_view text, int64_t line, const std::string &reason);
    int status() const { return status_; }

private:
    const bool on_terminal_ = isatty(STDOUT_FILENO) != 0;
    bool needs_header_ = on_terminal_;
    int status_ = status_ok;
};

// What a message about that line starts with.
std::string at_line(int64_t line);

// A text from the input, shortened and made safe for a terminal.
std::string shown(std::string_view text);

} // namespace snowflake::cli
