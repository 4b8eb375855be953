// The order of the statements does not matter to the flow, so blocks, branches and loops are not
// matched up. Each statement is cut where PL/pgSQL's own grammar cuts it.
#include "adopt/trace/plpgsql.hpp"

#include "adopt/trace/assignments.hpp"
#include "adopt/trace/attempt.hpp"

extern "C" {
#include "catalog/pg_type.h"
#include "parser/parse_type.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg::trace {
namespace {

class Reader {
public:
    explicit Reader(Body &body) : _body(body) {}

    void read(Tokens rest) {
        bool declaring = false;
        while (!rest.empty()) {
            if (accept(rest, {"#"}))
                read_option(rest);
            else if (accept(rest, {"<<"}))
                for (const Token &label : take_through(rest, {">>"}))
                    _body.labels.add(label.value);
            else if (accept(rest, {"declare"}))
                declaring = true;
            else if (accept(rest, {"begin"}))
                declaring = false;
            else if (declaring)
                read_declaration(_whole = take_through(rest, {";"}));
            else if (accept(rest, {"if", "elsif", "elseif", "when"}))
                evaluate(_whole = take_through(rest, {"then"}));
            else if (accept(rest, {"case"}))
                evaluate(_whole = take_until(rest, {"when"}));
            else if (accept(rest, {"while"}))
                evaluate(_whole = take_through(rest, {"loop"}));
            else if (accept(rest, {"for", "foreach"}))
                read_loop(_whole = take_through(rest, {"loop"}));
            else if (!accept(rest, {"else", "loop", "exception"}))
                read_statement(_whole = take_through(rest, {";"}));
        }
    }

private:
    ListOf<Value> analyze(const char *prefix, Tokens tokens) {
        if (tokens.empty())
            return {};
        return _body.analyze(prefix, tokens, _whole).value_or(ListOf<Value>{});
    }

    Value evaluate(Tokens expression) {
        const ListOf<Value> row = analyze("SELECT", expression);
        if (row.size() == 1)
            return *row.at(0);
        return {.fields = row}; // as of NEW.*
    }

    void read_option(Tokens &rest) {
        if (rest.size() >= 2 && rest[1].is("use_variable"))
            _body.variables_hide_columns = true;
        rest = rest.subspan(std::min<size_t>(2, rest.size()));
    }

    void read_declaration(Tokens rest) {
        if (rest.empty())
            return;
        const char *name = rest[0].value;
        rest = rest.subspan(1);
        if (accept(rest, {"alias"}) && accept(rest, {"for"})) {
            if (Place *place = take_target(_body, rest).place)
                _body.variables.add(allocate(Variable{name, place}));
        } else if (starts_with(rest, {"no", "scroll", "cursor"})) {
            take_through(rest, {"cursor"});
            if (accept(rest, {"("}))
                for (Tokens arguments = take_through(rest, {")"}); !arguments.empty();)
                    read_declaration(take_through(arguments, {","}));
            accept(rest, {"for", "is"});
            const ListOf<Value> row = analyze("", rest);
            _body.define_fields(*_body.declare(name, REFCURSOROID), row);
        } else {
            accept(rest, {"constant"});
            const Value type =
                read_type(take_until(rest, {"collate", "not", ":=", "=", "default"}));
            take_through(rest, {":=", "=", "default"});
            const Value initial = evaluate(rest);
            if (!OidIsValid(type.type))
                return;
            Variable *variable = _body.declare(name, type.type, type.typmod);
            variable->place->follows_query = !type.typed_by.empty();
            _body.flow.follow({.typed_by = type.typed_by, .constant = true}, variable->place);
            if (!rest.empty())
                assign(_body, {variable, variable->place}, initial);
        }
    }

    Value read_type(Tokens rest) {
        const Tokens name = take_through(rest, {"%"});
        if (!starts_with(rest, {"type"})) {
            Value type;
            attempt([&] { parseTypeString(spell(name), &type.type, &type.typmod, {}); });
            return type;
        }
        if (name.size() < 3 || _body.find(name[0].value) != nullptr)
            return evaluate(name);
        const char *row = psprintf("SELECT (NULL::%s).", spell(name.first(name.size() - 2)));
        const Value *column = analyze(row, name.last(1)).at(0);
        return column != nullptr ? *column : Value{};
    }

    void read_loop(Tokens rest) {
        const Tokens first = rest.first(std::min<size_t>(1, rest.size()));
        Tokens names = take_through(rest, {"in"});
        if (accept(rest, {"array"})) {
            const Value array = evaluate(rest);
            Value element = array;
            element.type = scalar_type(array.type);
            assign(_body, take_target(_body, names), element);
            return;
        }

        accept(rest, {"reverse"});
        Tokens upper = rest;
        if (const Tokens lower = take_until(upper, {".."});
            accept(upper, {".."}) && !first.empty()) {
            Place *counter = _body.declare(first[0].value, INT4OID)->place;
            _body.flow.store(evaluate(lower), counter);
            _body.flow.store(evaluate(take_until(upper, {"by"})), counter);
            counter->only_constants = true;
            return;
        }

        const Variable *cursor = rest.empty() ? nullptr : _body.find(rest[0].value);
        if (cursor != nullptr && cursor->place->type == REFCURSOROID && !first.empty())
            _body.declare(first[0].value, RECORDOID);
        else
            cursor = nullptr;
        const ListOf<Value> row = cursor != nullptr ? row_of(*cursor) : read_query(rest);
        assign_row(_body, take_targets(_body, names), row);
    }

    static ListOf<Value> row_of(const Variable &cursor) {
        ListOf<Value> row;
        for (const Variable *field : cursor.fields)
            row.add(allocate(Flow::read(field->place)));
        return row;
    }

    ListOf<Value> read_query(Tokens rest) {
        if (!accept(rest, {"execute"}))
            return analyze("", rest);

        const Tokens command = take_through(rest, {"using"});
        Variable arguments{};
        _body.define_fields(arguments, analyze("SELECT", rest));
        const bool is_literal = command.size() == 1 && command[0].kind == Token::Kind::string;
        const std::optional<Tokens> tokens = is_literal ? tokenize(command[0].value) : std::nullopt;
        if (!tokens) {
            evaluate(command);
            _body.give_up(_whole);
            return {};
        }

        Body dynamic{_body.flow, _body.signature, _body.transition_tables};
        dynamic.makes_tables = _body.makes_tables;
        for (const Variable *argument : arguments.fields)
            dynamic.numbered.add(argument->place);
        return dynamic.analyze("", *tokens, _whole).value_or(ListOf<Value>{});
    }

    void read_statement(Tokens rest) {
        if (is_assignment(rest)) {
            const Target target = take_target(_body, rest);
            accept(rest, {":=", "="});
            assign(_body, target, evaluate(rest));
        } else if (accept(rest, {"return"})) {
            if (accept(rest, {"query"})) {
                return_row(_body, read_query(rest));
            } else {
                accept(rest, {"next"});
                return_value(_body, evaluate(rest));
            }
        } else if (accept(rest, {"perform", "assert"})) {
            evaluate(rest);
        } else if (accept(rest, {"raise"})) {
            Tokens message = take_until(rest, {"using"});
            take_through(message, {","});
            evaluate(message);
            while (take_through(rest, {"=", ":="}), !rest.empty())
                evaluate(take_through(rest, {","}));
        } else if (accept(rest, {"exit", "continue"})) {
            take_through(rest, {"when"});
            evaluate(rest);
        } else if (accept(rest, {"open"})) {
            Variable *cursor = take_target(_body, rest).variable;
            take_through(rest, {"for"});
            if (cursor != nullptr && !rest.empty())
                _body.define_fields(*cursor, read_query(rest));
        } else if (accept(rest, {"fetch"})) {
            const Tokens source = take_through(rest, {"into"});
            if (const Variable *cursor = source.empty() ? nullptr : _body.find(source.back().value))
                assign_row(_body, take_targets(_body, rest), row_of(*cursor));
        } else if (!starts_with(rest, {"end", "null", "get", "close", "move"})) {
            read_command(rest);
        }
    }

    static bool is_assignment(Tokens rest) {
        return rest.size() >= 2 && starts_with(rest.subspan(1), {":=", "=", ".", "["});
    }

    // PL/pgSQL takes out an INTO clause wherever it stands.
    void read_command(Tokens command) {
        size_t into = 1;
        while (into < command.size() &&
               (!command[into].is("into") ||
                starts_with(command.subspan(into - 1), {"insert", "merge"})))
            into++;
        if (into >= command.size() || starts_with(command, {"import"})) {
            read_query(command);
            return;
        }
        Tokens after = command.subspan(into + 1);
        accept(after, {"strict"});
        const ListOf<Target> targets = take_targets(_body, after);

        auto *joined = static_cast<Token *>(palloc(command.size_bytes()));
        const Token *end = std::ranges::copy(after, std::copy_n(command.begin(), into, joined)).out;
        assign_row(_body, targets, read_query({joined, end}));
    }

    Body &_body;
    Tokens _whole; // the statement that is being read
};

} // namespace

void read_plpgsql(Body &body, Tokens source) {
    body.declare("found", BOOLOID);
    for (const char *name : {"sqlstate", "sqlerrm"})
        body.declare(name, TEXTOID);

    if (const Oid row = get_rel_type_id(body.flow.site.host); OidIsValid(row)) {
        for (const char *name : {"new", "old"})
            body.declare(name, row);
        for (const char *name : {"tg_when", "tg_level", "tg_op"})
            body.declare(name, TEXTOID);
        for (const char *name : {"tg_name", "tg_relname", "tg_table_name", "tg_table_schema"})
            body.declare(name, NAMEOID);
        body.declare("tg_relid", OIDOID);
        body.declare("tg_nargs", INT4OID);
        body.declare("tg_argv", TEXTARRAYOID);
    }
    Reader(body).read(source);
}

} // namespace snowflake::pg::trace
