// What the update from 0.2.0 needs to find stored results that were made from old keys. Only its
// script, src/sql/upgrade/0.2.0/after/old_keys.sql, calls it.
#include "pg/base/postgres.hpp"

#include "pg/planner/nodes.hpp"

extern "C" {
#include "access/transam.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
}

namespace snowflake::pg {

// (expressions, table): a condition for the rows in which they read a number of the first hour.
// Where they call a function of the user's, which might, it holds for every row.
SQL_FUNCTION(snowflake_old_key_condition) {
    const Oid table = PG_GETARG_OID(1);
    List *context = deparse_context_for(get_rel_name(table), table);
    const auto sql = [&](Node *node) { return deparse_expression(node, context, false, false); };

    const char *condition = nullptr;
    const bool is_hidden =
        any_node(stringToNode(text_to_cstring(PG_GETARG_TEXT_PP(0))), [&](Node *node) {
            const OpExpr *operation = NODE_AS(OpExpr, node);
            const FuncExpr *call = NODE_AS(FuncExpr, node);
            if (call == nullptr || call->funcid < FirstNormalObjectId)
                return operation != nullptr && operation->opno >= FirstNormalObjectId;
            const std::string_view name = get_func_name(call->funcid);
            if (name != "snowflake_timestamp" && name != "snowflake_decode" &&
                name != "snowflake_in_range")
                return !name.starts_with("snowflake_");

            const List *arguments = expand_function_arguments(
                call->args, false, call->funcresulttype,
                SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->funcid)));
            const char *test = psprintf("%s BETWEEN 0 AND snowflake_internal.last_non_id(%s)",
                                        sql(nth(arguments, 0)), sql(as_node(llast(arguments))));
            condition = condition == nullptr ? test : psprintf("%s OR %s", condition, test);
            return false;
        });
    if (is_hidden)
        condition = "true";
    PG_RETURN_DATUM(CStringGetTextDatum(condition != nullptr ? condition : "false"));
}

} // namespace snowflake::pg
