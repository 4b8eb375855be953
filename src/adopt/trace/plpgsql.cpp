// Each statement is read once, in the order of the text, whatever branch or loop it is in.
#include "adopt/trace/variables.hpp"
#include "adopt/trace/words.hpp"

namespace snowflake::pg::trace {
namespace {

template <typename Kind>
const Kind &as(const PLpgSQL_stmt &statement) {
    return reinterpret_cast<const Kind &>(statement);
}

class Reader {
public:
    Reader(Body &body, const char *source)
        : _body(body), _flow(body.flow), _variables(body.flow, body.signature, source) {}

    void read_function() { read_block(*_variables.function().action); }

private:
    void read(List *statements) {
        check_stack_depth();
        for (const PLpgSQL_stmt *statement : ListOf<PLpgSQL_stmt>{statements})
            read(*statement);
    }

    void read(const PLpgSQL_stmt &any) {
        switch (any.cmd_type) {
        case PLPGSQL_STMT_BLOCK:
            return read_block(as<PLpgSQL_stmt_block>(any));
        case PLPGSQL_STMT_IF:
            return read_if(as<PLpgSQL_stmt_if>(any));
        case PLPGSQL_STMT_CASE:
            return read_case(as<PLpgSQL_stmt_case>(any));
        case PLPGSQL_STMT_LOOP:
            return read(as<PLpgSQL_stmt_loop>(any).body);
        case PLPGSQL_STMT_WHILE:
            evaluate(as<PLpgSQL_stmt_while>(any).cond);
            return read(as<PLpgSQL_stmt_while>(any).body);
        case PLPGSQL_STMT_FORI:
            return read_count(as<PLpgSQL_stmt_fori>(any));
        case PLPGSQL_STMT_FOREACH_A:
            return read_foreach(as<PLpgSQL_stmt_foreach_a>(any));
        case PLPGSQL_STMT_FORS: {
            const auto &loop = as<PLpgSQL_stmt_fors>(any);
            into(loop.var, query(loop.query, loop.var));
            return read(loop.body);
        }
        case PLPGSQL_STMT_FORC: {
            const auto &loop = as<PLpgSQL_stmt_forc>(any);
            into(loop.var, open_declared(loop.curvar, loop.argquery));
            return read(loop.body);
        }
        case PLPGSQL_STMT_DYNFORS: {
            const auto &loop = as<PLpgSQL_stmt_dynfors>(any);
            into(loop.var, execute(loop.query, loop.params, loop.var));
            return read(loop.body);
        }
        case PLPGSQL_STMT_ASSIGN: {
            const auto &assignment = as<PLpgSQL_stmt_assign>(any);
            return _variables.assign(assignment.varno, evaluate(assignment.expr));
        }
        case PLPGSQL_STMT_EXECSQL: {
            const auto &command = as<PLpgSQL_stmt_execsql>(any);
            return into(command.target, query(command.sqlstmt, command.target));
        }
        case PLPGSQL_STMT_DYNEXECUTE: {
            const auto &command = as<PLpgSQL_stmt_dynexecute>(any);
            return into(command.target, execute(command.query, command.params, command.target));
        }
        case PLPGSQL_STMT_OPEN:
            return read_open(as<PLpgSQL_stmt_open>(any));
        case PLPGSQL_STMT_FETCH: {
            const auto &fetch = as<PLpgSQL_stmt_fetch>(any);
            return into(fetch.target, Flow::read(_variables.place(fetch.curvar)).fields);
        }
        case PLPGSQL_STMT_RETURN:
            return read_return(as<PLpgSQL_stmt_return>(any));
        case PLPGSQL_STMT_RETURN_NEXT:
            return read_return(as<PLpgSQL_stmt_return_next>(any));
        case PLPGSQL_STMT_RETURN_QUERY: {
            const auto &rows = as<PLpgSQL_stmt_return_query>(any);
            return _body.return_row(rows.query ? query(rows.query)
                                               : execute(rows.dynquery, rows.params));
        }
        case PLPGSQL_STMT_RAISE:
            evaluate_all(as<PLpgSQL_stmt_raise>(any).params);
            for (auto *option : ListOf<PLpgSQL_raise_option>{as<PLpgSQL_stmt_raise>(any).options})
                evaluate(option->expr);
            break;
        case PLPGSQL_STMT_ASSERT:
            evaluate(as<PLpgSQL_stmt_assert>(any).cond);
            evaluate(as<PLpgSQL_stmt_assert>(any).message);
            break;
        case PLPGSQL_STMT_EXIT:
            evaluate(as<PLpgSQL_stmt_exit>(any).cond);
            break;
        case PLPGSQL_STMT_PERFORM:
            query(as<PLpgSQL_stmt_perform>(any).expr);
            break;
        case PLPGSQL_STMT_CALL:
            query(as<PLpgSQL_stmt_call>(any).expr);
            break;
        case PLPGSQL_STMT_GETDIAG:
        case PLPGSQL_STMT_CLOSE:
        case PLPGSQL_STMT_COMMIT:
        case PLPGSQL_STMT_ROLLBACK:
            break;
        }
    }

    void read_block(const PLpgSQL_stmt_block &block) {
        for (const int number : std::span(block.initvarnos, block.n_initvars))
            if (auto &variable = _variables.datum<PLpgSQL_variable>(number); variable.default_val)
                _variables.assign(number, evaluate(variable.default_val, &variable));
        read(block.body);
        if (block.exceptions != nullptr)
            for (const auto *handler : ListOf<PLpgSQL_exception>{block.exceptions->exc_list})
                read(handler->action);
    }

    void read_if(const PLpgSQL_stmt_if &choice) {
        evaluate(choice.cond);
        read(choice.then_body);
        for (const auto *branch : ListOf<PLpgSQL_if_elsif>{choice.elsif_list}) {
            evaluate(branch->cond);
            read(branch->stmts);
        }
        read(choice.else_body);
    }

    void read_case(const PLpgSQL_stmt_case &choice) {
        _variables.become(choice.t_varno, evaluate(choice.t_expr));
        for (const auto *branch : ListOf<PLpgSQL_case_when>{choice.case_when_list}) {
            evaluate(branch->expr);
            read(branch->stmts);
        }
        read(choice.else_stmts);
    }

    void read_count(const PLpgSQL_stmt_fori &loop) {
        _variables.assign(loop.var->dno, evaluate(loop.lower));
        _variables.assign(loop.var->dno, evaluate(loop.upper));
        _variables.place(loop.var->dno)->only_constants = true;
        evaluate(loop.step);
        read(loop.body);
    }

    void read_foreach(const PLpgSQL_stmt_foreach_a &loop) {
        Value element = evaluate(loop.expr);
        element.type = scalar_type(element.type);
        _variables.assign(loop.varno, element);
        read(loop.body);
    }

    void read_open(const PLpgSQL_stmt_open &open) {
        const ListOf<Value> row = open.query      ? query(open.query)
                                  : open.dynquery ? execute(open.dynquery, open.params)
                                                  : open_declared(open.curvar, open.argquery);
        _flow.fill(_variables.place(open.curvar), row);
    }

    ListOf<Value> open_declared(int number, PLpgSQL_expr *arguments) {
        const auto &cursor = _variables.datum<PLpgSQL_var>(number);
        if (arguments != nullptr)
            _variables.assign_row(cursor.cursor_explicit_argrow, query(arguments));
        return query(cursor.cursor_explicit_expr);
    }

    template <typename Return>
    void read_return(const Return &statement) {
        if (statement.expr != nullptr)
            _body.return_value(evaluate(statement.expr));
        else if (Place *place = _variables.place(statement.retvarno);
                 place != nullptr && _body.signature.outputs.empty())
            _body.return_value(Flow::read(place));
    }

    void into(const PLpgSQL_variable *target, ListOf<Value> row) {
        if (target != nullptr)
            _variables.assign_row(target->dno, row);
    }

    // The target counts only if the statement cannot be analyzed.
    ListOf<Value> query(PLpgSQL_expr *statement, const PLpgSQL_variable *target = nullptr) {
        if (statement == nullptr)
            return {};
        const std::optional<ListOf<Value>> row = _body.analyze(
            statement->query, statement->parseMode, _variables.parameters(*statement));
        return row ? *row : give_up(statement, NIL, target);
    }

    Value evaluate(PLpgSQL_expr *expression, const PLpgSQL_variable *target = nullptr) {
        const ListOf<Value> row = query(expression, target);
        return row.size() == 1 ? *row.at(0) : Value{.fields = row}; // as of NEW.*
    }

    ListOf<Place> evaluate_all(List *expressions) {
        ListOf<Place> places;
        for (PLpgSQL_expr *expression : ListOf<PLpgSQL_expr>{expressions})
            places.add(_flow.place_for(evaluate(expression)));
        return places;
    }

    ListOf<Value> execute(PLpgSQL_expr *command, List *arguments,
                          const PLpgSQL_variable *target = nullptr) {
        const Parameters parameters = Parameters::numbered(evaluate_all(arguments));
        std::optional<ListOf<Value>> row;
        if (const char *text = evaluate(command).literal)
            row = _body.analyze(text, RAW_PARSE_DEFAULT, parameters);
        return row ? *row : give_up(command, arguments, target);
    }

    ListOf<Value> give_up(const PLpgSQL_expr *statement, List *arguments,
                          const PLpgSQL_variable *target) {
        const char *text = without_comments(statement->query);
        for (const PLpgSQL_expr *argument : ListOf<PLpgSQL_expr>{arguments})
            text = psprintf("%s, %s", text, without_comments(argument->query));
        note_unread(_flow, text,
                    _body.makes_relations || _variables.names_small_integer(*statement, text) ||
                        (target != nullptr && _variables.is_small(target->dno)));
        return {};
    }

    Body &_body;
    Flow &_flow;
    Variables _variables;
};

} // namespace

void Body::read_plpgsql(const char *source) {
    Reader(*this, source).read_function();
}

} // namespace snowflake::pg::trace
