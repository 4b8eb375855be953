// The parts of a query: what it reads from, what it returns and what it stores.
#include "adopt/trace/queries.hpp"

extern "C" {
#include "parser/parsetree.h"
}

namespace snowflake::pg::trace {
namespace {

// Adds a row to the columns of a UNION or of VALUES.
void merge_row(ListOf<Value> &columns, ListOf<Value> row) {
    for (int i = 0; i < row.size(); i++) {
        if (i < columns.size())
            columns.at(i)->merge(*row.at(i));
        else
            columns.add(allocate(*row.at(i)));
    }
}

} // namespace

ListOf<Value> Scope::read_query(const Query &query, const char *recursive_name) {
    check_stack_depth();
    Scope inner(_flow, _parameters, _stored);
    inner._outer = this;
    inner._query = &query;
    inner._recursive_name = recursive_name;
    inner._is_second_reading = _is_second_reading || recursive_name != nullptr;
    return inner.read_level();
}

ListOf<Value> Scope::read_level() {
    const Query &query = *_query;
    if (query.commandType == CMD_UTILITY) {
        if (IsA(query.utilityStmt, CallStmt))
            read(as_node(castNode(CallStmt, query.utilityStmt)->funcexpr));
        return {};
    }

    for (const CommonTableExpr *table : ListOf<CommonTableExpr>{query.cteList}) {
        Named *known = allocate(Named{table->ctename, {}});
        _common_tables.add(known);
        known->columns = read_query(*castNode(Query, table->ctequery));
        // Again, now that its own columns are known. Those inside it have had their turn.
        if (table->cterecursive && !_is_second_reading)
            known->columns = read_query(*castNode(Query, table->ctequery), table->ctename);
    }
    for (const RangeTblEntry *entry : ListOf<RangeTblEntry>{query.rtable})
        _sources.add(read_source(*entry).list);
    read(as_node(query.jointree));
    read(query.havingQual);

    if (query.commandType == CMD_SELECT)
        return read_targets(query.targetList);

    store_targets(query.targetList);
    if (query.onConflict != nullptr) {
        store_targets(query.onConflict->onConflictSet);
        read(query.onConflict->onConflictWhere);
    }
    for_merge_actions(query, [&](Node *condition, List *targets) {
        read(condition);
        store_targets(targets);
    });
    return read_targets(query.returningList);
}

// A table's columns, and a join's, are looked at only where they are used.
ListOf<Value> Scope::read_source(const RangeTblEntry &entry) {
    ListOf<Value> columns;
    if (entry.rtekind == RTE_SUBQUERY) {
        columns = read_query(*entry.subquery);
    } else if (entry.rtekind == RTE_CTE) {
        if (const Named *table =
                named(level_above(entry.ctelevelsup)._common_tables, entry.ctename))
            columns = table->columns;
    } else if (entry.rtekind == RTE_VALUES) {
        for (List *expressions : ListOf<List>{entry.values_lists}) {
            ListOf<Value> row;
            for (Node *expression : ListOf<Node>{expressions})
                row.add(allocate(read(expression)));
            merge_row(columns, row);
        }
    } else if (entry.rtekind == RTE_FUNCTION) {
        for (const RangeTblFunction *function : ListOf<RangeTblFunction>{entry.functions}) {
            Value *result = allocate(read(function->funcexpr));
            const ListOf<Value> fields = type_is_rowtype(result->type) ? _flow.fields_of(*result)
                                                                       : ListOf<Value>::of(result);
            for (int i = 0; i < function->funccolcount; i++)
                columns.add(i < fields.size() ? fields.at(i) : allocate(Value{}));
        }
    }
    return columns;
}

ListOf<Value> Scope::read_targets(List *targets) {
    // The targets of a UNION name only its first branch.
    ListOf<Value> branches;
    if (_query->setOperations != nullptr)
        for (List *branch : _sources)
            merge_row(branches, {branch});

    ListOf<Value> columns;
    for (const TargetEntry *target : ListOf<TargetEntry>{targets}) {
        Value value = read(as_node(target->expr));
        if (const Value *all = branches.at(target->resno - 1)) {
            // A recursive query's first branch fixes its types.
            if (_recursive_name != nullptr && is_small_integer(value.type))
                _flow.note({.kind = Hazard::Kind::result,
                            .what = psprintf("column %d of %s", target->resno, _recursive_name),
                            .when = all->typed_by,
                            .unless_retyped = value.typed_by});
            value.merge(*all);
        }
        if (value.type == INT8OID)
            value.typed_by = {};
        value.name = target->resname;
        if (!target->resjunk)
            columns.add(allocate(value));
    }
    return columns;
}

void Scope::store_targets(List *list) {
    const ListOf<TargetEntry> targets{list};
    for (const TargetEntry *target : targets)
        if (target->resjunk)
            read(as_node(target->expr));
    for (const TargetEntry *target : targets)
        if (!target->resjunk) {
            const Oid table = rt_fetch(_query->resultRelation, _query->rtable)->relid;
            _flow.store(read(as_node(target->expr)), _flow.column(table, target->resno));
        }
}

Value Scope::read_column(const Var &column) {
    Scope &level = level_above(column.varlevelsup);
    Oid table = _flow.site->host;
    if (level._query != nullptr) {
        const RangeTblEntry &entry = *rt_fetch(column.varno, level._query->rtable);
        if (List *aliased = aliased_expressions(entry))
            return level.read(ListOf<Node>{aliased}.at(column.varattno - 1));
        if (entry.rtekind != RTE_RELATION && entry.rtekind != RTE_NAMEDTUPLESTORE) {
            const ListOf<Value> columns{level._sources.at(static_cast<int>(column.varno) - 1)};
            const Value *value = columns.at(column.varattno - 1);
            return value != nullptr ? *value : Value{.fields = columns};
        }
        table = entry.relid;
    }
    return column.varattno > 0 ? Flow::read(_flow.column(table, column.varattno)) : Value{};
}

Scope &Scope::level_above(Index levels) {
    return levels == 0 || _outer == nullptr ? *this : _outer->level_above(levels - 1);
}

} // namespace snowflake::pg::trace
