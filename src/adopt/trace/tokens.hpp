// Source text as PostgreSQL's own lexer reads it, so that no string or comment can mislead.
#pragma once

#include "pg/base/postgres.hpp"

#include <initializer_list>

namespace snowflake::pg::trace {

struct Token {
    enum class Kind : std::uint8_t { name, string, other };

    Kind kind;
    const char *spelling; // as SQL
    const char *value;    // a name as it is looked up, or a string's content

    // For keywords and symbols. A name in quotes is neither.
    bool is(std::string_view word) const {
        return kind != Kind::string && spelling[0] != '"' && word == value;
    }
};

using Tokens = std::span<const Token>;
using Words = std::initializer_list<std::string_view>;

// Nothing, if the lexer refuses the text.
std::optional<Tokens> tokenize(const char *source);

char *spell(Tokens tokens);

bool starts_with(Tokens tokens, Words any);

// Drops the first token if it is one of these.
bool accept(Tokens &tokens, Words any);

// Takes all before the first of these that is outside brackets, and leaves that one.
Tokens take_until(Tokens &tokens, Words any);

// The same, but drops that one.
Tokens take_through(Tokens &tokens, Words any);

} // namespace snowflake::pg::trace
