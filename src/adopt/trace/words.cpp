#include "adopt/trace/words.hpp"

#include "adopt/trace/attempt.hpp"

extern "C" {
#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "parser/scanner.h"
#include "parser/scansup.h"
#include "utils/array.h"
}

namespace snowflake::pg::trace {
namespace {

ListOf<Token> scan(const char *source) {
    core_yy_extra_type state;
    core_yyscan_t scanner = scanner_init(source, &state, &ScanKeywords, ScanKeywordTokens);
    ListOf<Token> tokens;
    core_YYSTYPE content;
    int line = 1;
    for (int at = 0, last = 0; core_yylex(&content, &at, scanner) != 0; last = at) {
        CHECK_FOR_INTERRUPTS();
        line += static_cast<int>(std::count(source + last, source + at, '\n'));
        // The lexer has put a zero after the token, in its own copy of the text.
        const char *spelling = pstrdup(state.scanbuf + at);
        const int length = static_cast<int>(strlen(spelling));
        const char *name =
            *spelling == '"' ? content.str : downcase_truncate_identifier(spelling, length, false);
        tokens.add(allocate(Token{spelling, name, line}));
    }
    scanner_finish(scanner);
    return tokens;
}

bool is_in_word(char c) {
    return IS_HIGHBIT_SET(c) || isalnum(c) != 0 || c == '_';
}

} // namespace

ListOf<Token> tokens_of(const char *source) {
    ListOf<Token> tokens;
    attempt([&] { tokens = scan(source); });
    return tokens;
}

const char *without_comments(const char *source) {
    StringInfo text = makeStringInfo();
    for (const Token *token : tokens_of(source))
        appendStringInfo(text, "%s ", token->spelling);
    return text->len > 0 ? text->data : source;
}

ListOf<char> words_of(const char *text) {
    ListOf<char> words;
    for (int length = 1; *text != '\0'; text += length, length = 1) {
        while (is_in_word(*text) && is_in_word(text[length]))
            length++;
        if (!scanner_isspace(*text) && *text != '"' && *text != '\'')
            words.add(downcase_identifier(text, length, false, false));
    }
    return words;
}

void note_unread(Flow &flow, const char *text, bool has_small_integer) {
    StringInfo what = makeStringInfo();
    appendStringInfo(what, "%s %s", text, has_small_integer ? "integer" : "");

    // NEW and OLD stand for the trigger's table, and without a field for all of its columns.
    const ListOf<char> words = words_of(text);
    const ListOf<Place> columns = flow.columns_of(get_rel_type_id(flow.site->host));
    bool names_table = false;
    bool names_row = false;
    for (int i = 0; i < words.size() && !columns.empty(); i++)
        if (is_among(words.at(i), {"new", "old"})) {
            names_table = true;
            names_row |= !is_among(words.at(i + 1), {"."}) || is_among(words.at(i + 2), {"*"});
        }
    if (names_table)
        appendStringInfo(what, " %s", get_rel_name(flow.site->host));
    for (const Place *column : without_dropped(names_row ? columns : ListOf<Place>{}))
        appendStringInfo(what, " %s", column->name);

    flow.site->is_vague = true;
    flow.note({.kind = Hazard::Kind::unread, .what = what->data});
}

SQL_FUNCTION(snowflake_adopt_without_comments) {
    PG_RETURN_TEXT_P(cstring_to_text(without_comments(text_to_cstring(PG_GETARG_TEXT_PP(0)))));
}

SQL_FUNCTION(snowflake_adopt_words) {
    ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    for (const char *word : words_of(text_to_cstring(PG_GETARG_TEXT_PP(0))))
        accumArrayResult(array, CStringGetTextDatum(word), false, TEXTOID, CurrentMemoryContext);
    return makeArrayResult(array, CurrentMemoryContext);
}

} // namespace snowflake::pg::trace
