// The little that is read from the text of code, because no tree has it.
#pragma once

#include "adopt/trace/flow.hpp"

namespace snowflake::pg::trace {

struct Token {
    const char *spelling;
    const char *name; // as it would be looked up
    int line;
};

// What the server's lexer makes of SQL or PL/pgSQL. Empty if it refuses the text.
ListOf<Token> tokens_of(const char *source);
const char *without_comments(const char *source);

// The words and the punctuation of any text, in lower case, inside quotes or not.
ListOf<char> words_of(const char *text);

// Notes a statement that cannot be analyzed, so that it is judged by its words.
void note_unread(Flow &flow, const char *text, bool has_small_integer);

} // namespace snowflake::pg::trace
