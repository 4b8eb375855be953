#include "adopt/trace/tokens.hpp"

#include "adopt/trace/attempt.hpp"

extern "C" {
#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "parser/scanner.h"
}

namespace snowflake::pg::trace {
namespace {

// The grammar's header is not installed, but parser/scanner.h promises these numbers.
enum : std::uint16_t { identifier = 258, string = 261, unicode_string = 262, first_keyword = 275 };

Token make_token(int code, const core_YYSTYPE &content, const char *spelling) {
    if (code >= first_keyword)
        return {Token::Kind::name, content.keyword, content.keyword};
    if (code == identifier)
        return {Token::Kind::name, spelling, content.str};
    if (code == string || code == unicode_string)
        return {Token::Kind::string, spelling, content.str};
    return {Token::Kind::other, spelling, spelling};
}

Tokens scan(const char *source) {
    core_yy_extra_type state;
    core_yyscan_t scanner = scanner_init(source, &state, &ScanKeywords, ScanKeywordTokens);

    size_t count = 0;
    size_t room = 64;
    auto *tokens = static_cast<Token *>(palloc(room * sizeof(Token)));
    core_YYSTYPE content;
    YYLTYPE location = 0;
    while (const int code = core_yylex(&content, &location, scanner)) {
        CHECK_FOR_INTERRUPTS();
        if (count == room)
            tokens = static_cast<Token *>(repalloc(tokens, (room *= 2) * sizeof(Token)));
        // The lexer has put a zero after the token, in its own copy of the text.
        tokens[count++] = make_token(code, content, pstrdup(state.scanbuf + location));
    }
    scanner_finish(scanner);
    return {tokens, count};
}

} // namespace

std::optional<Tokens> tokenize(const char *source) {
    std::optional<Tokens> tokens;
    attempt([&] { tokens = scan(source); });
    return tokens;
}

char *spell(Tokens tokens) {
    StringInfoData text;
    initStringInfo(&text);
    for (const Token &token : tokens)
        appendStringInfo(&text, "%s ", token.spelling);
    return text.data;
}

bool starts_with(Tokens tokens, Words any) {
    return !tokens.empty() &&
           std::ranges::any_of(any, [&](std::string_view word) { return tokens[0].is(word); });
}

bool accept(Tokens &tokens, Words any) {
    const bool found = starts_with(tokens, any);
    tokens = tokens.subspan(found ? 1 : 0);
    return found;
}

Tokens take_until(Tokens &tokens, Words any) {
    const Tokens all = tokens;
    for (int depth = 0; !tokens.empty() && (depth > 0 || !starts_with(tokens, any));
         tokens = tokens.subspan(1)) {
        if (starts_with(tokens, {"(", "["}))
            depth++;
        else if (starts_with(tokens, {")", "]"}))
            depth--;
    }
    return all.first(all.size() - tokens.size());
}

Tokens take_through(Tokens &tokens, Words any) {
    const Tokens taken = take_until(tokens, any);
    accept(tokens, any);
    return taken;
}

} // namespace snowflake::pg::trace
