#include "pg/planner/layout_choice.hpp"

#include "pg/planner/call_sites.hpp"
#include "pg/planner/catalog.hpp"
#include "pg/planner/column_layouts.hpp"
#include "pg/state/database_layout.hpp"

extern "C" {
#include "funcapi.h"
#include "lib/stringinfo.h"
#include "optimizer/planmain.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace snowflake::pg {
namespace {

struct ColumnLayout {
    Column column;
    core::Layout layout;

    const char *column_name() const {
        return quote_identifier(get_attname(column.table, column.number, false));
    }

    const char *describe() const {
        return psprintf("Column %s.%s holds IDs of layout \"%s\".",
                        quote_identifier(get_rel_name(column.table)), column_name(),
                        layout_to_cstring(layout));
    }
};

// The call as it should have been written, with its arguments' names for their values.
const char *right_call(const FuncExpr *call, const ColumnLayout &wanted) {
    Oid *types = nullptr;
    char **names = nullptr;
    char *modes = nullptr;
    get_func_arg_info(SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->funcid)), &types, &names,
                      &modes);
    StringInfoData text;
    initStringInfo(&text);
    appendStringInfo(&text, "%s(", get_func_name(call->funcid));
    for (int i = 0; i < list_length(call->args); i++)
        appendStringInfo(&text, "%s, ", types[i] == INT8OID ? wanted.column_name() : names[i]);
    appendStringInfo(&text, "%s)", quote_literal_cstr(layout_to_cstring(wanted.layout)));
    return text.data;
}

// The layout of all these columns. Null if it is the one that the call would take anyway.
const Const *common_layout(PlannerInfo *root, const FuncExpr *call, const List *columns) {
    const Const *chosen = nullptr;
    ColumnLayout named{};
    const Column *unnamed = nullptr;
    const auto refuse = [&](const char *message, const char *other) {
        raise_refusal({errcode_layout_changed, message, psprintf("%s %s", named.describe(), other),
                       psprintf("Name the layout: %s.", right_call(call, named))});
    };
    const auto check = [&](const ColumnLayout &other) {
        if (other.layout != named.layout)
            refuse("cannot choose between the layouts of two columns", other.describe());
    };

    for (const Column *column : each<Column>(columns)) {
        const Const *layout = layout_named_by(root, *column);
        if (layout == nullptr) {
            unnamed = column;
        } else if (chosen == nullptr) {
            chosen = layout;
            named = {*column, datum_to_layout(layout->constvalue)};
        } else {
            check({*column, datum_to_layout(layout->constvalue)});
        }
    }
    if (chosen == nullptr)
        return nullptr;
    if (unnamed != nullptr)
        check({*unnamed, database_layout()});
    if (layout_is_set() && settings.layout != named.layout)
        refuse("snowflake.layout differs from the layout of the column",
               psprintf("The setting is \"%s\".", layout_to_cstring(settings.layout)));
    return layout_is_set() ? nullptr : chosen;
}

// A query may make thousands of IDs, so it is searched for their columns only once.
const Const *layout_of_made_ids(PlannerInfo *root, const FuncExpr *call) {
    static const PlannerInfo *searched = nullptr;
    static const Const *layout = nullptr;
    if (root == searched)
        return layout;

    const Const *found = common_layout(root, call, columns_meeting_made_ids(root));
    MemoryContext caller = MemoryContextSwitchTo(root->planner_cxt);
    auto *forget = static_cast<MemoryContextCallback *>(palloc0(sizeof(MemoryContextCallback)));
    forget->func = [](void * /*argument*/) { searched = nullptr; };
    MemoryContextRegisterResetCallback(root->planner_cxt, forget);
    layout = copy_of(found);
    searched = root;
    MemoryContextSwitchTo(caller);
    return layout;
}

} // namespace

Node *with_columns_layout(PlannerInfo *root, FuncExpr *call) {
    // Once the planner has turned to the tables, it simplifies only what it has simplified before,
    // and their constraints, whose columns are not numbered as the query's are.
    if (root == nullptr || root->parse == nullptr || root->glob == nullptr ||
        root->simple_rel_array != nullptr || call->args == NIL || names_layout(call))
        return nullptr;

    const Const *layout = nullptr;
    if (exprType(nth(call->args, 0)) == INT8OID)
        layout = common_layout(root, call, columns_read_by(root, call));
    else if (makes_id(call))
        layout = layout_of_made_ids(root, call);

    // A role that may not make the call as it is written gets the executor's usual error.
    const Oid twin =
        layout != nullptr ? find_twin(call->funcid, as_node(copy_of(layout))) : InvalidOid;
    if (!OidIsValid(twin) || !may_call(root, call->funcid))
        return nullptr;
    record_plan_function_dependency(root, call->funcid);
    FuncExpr *named = copy_of(call);
    named->funcid = twin;
    named->args = lappend(named->args, copy_of(layout));
    return eval_const_expressions(root, as_node(named));
}

} // namespace snowflake::pg
