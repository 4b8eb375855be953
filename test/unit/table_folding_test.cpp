// Folding the state table's rows loses no floor.
#include "core/generator/table_folding.hpp"

#include <gtest/gtest.h>
#ifndef SNOWFLAKE_WITHOUT_RAPIDCHECK
#include <rapidcheck/gtest.h>
#endif

#include <vector>

namespace snowflake::core {
namespace {

constexpr int64_t this_run = 7;
constexpr int64_t now_ms = 1'000'000;

std::vector<StateRow> folded(std::vector<StateRow> rows) {
    rows.resize(fold_rows(rows, this_run, now_ms));
    return rows;
}

TEST(TableFolding, PastRowsOfAWorkerBecomeItsHighest) {
    std::vector<StateRow> rows;
    for (int i = 1; i <= 1000; i++)
        rows.push_back({.worker_id = i % 2 - 1, .last_ms = i, .run_id = 100 + i});
    EXPECT_EQ(folded(rows), (std::vector{rows[999], rows[998]}));
}

TEST(TableFolding, FutureRowsAreFewAndAMistakenOneTakesNoNearerFloorWithIt) {
    std::vector<StateRow> rows;
    for (int i = 1; i <= 1000; i++)
        rows.push_back({every_worker, now_ms + i});
    rows.push_back({every_worker, now_ms + 86'400'000});

    const std::vector<StateRow> kept = folded(rows);
    ASSERT_EQ(kept.size(), 11);
    EXPECT_EQ(kept[9], rows[999]);
    EXPECT_EQ(kept[10], rows[1000]);
}

#ifndef SNOWFLAKE_WITHOUT_RAPIDCHECK
TableSurvey<int> survey(const std::vector<StateRow> &rows, const TableUser &user, int64_t file_ms) {
    Slot slot;
    slot.publish_file_horizon({file_ms, file_ms});
    TableSurvey<int> found;
    for (const StateRow &row : rows)
        found.add({row, 0, true}, user, slot);
    return found;
}

RC_GTEST_PROP(TableFolding, ThisRunAndEveryCopyReadTheSame, ()) {
    std::vector<StateRow> rows(*rc::gen::inRange<size_t>(0, 60));
    for (StateRow &row : rows) {
        row.worker_id = *rc::gen::element(every_worker, 1, 2);
        row.last_ms = now_ms + *rc::gen::inRange<int64_t>(-50, 50);
        row.lead_ms = *rc::gen::inRange(-5, 50);
        row.run_id = *rc::gen::element(int64_t{0}, this_run, int64_t{9});
        row.layout_recorded = *rc::gen::inRange(0, 10) == 0;
        row.layout.epoch_ms = *rc::gen::element(0, 1);
    }
    Layout setting;
    setting.epoch_ms = *rc::gen::element(0, 1);
    const TableUser user{*rc::gen::element(1, 2, 3), *rc::gen::element(this_run, int64_t{11}),
                         setting};

    const TableSurvey<int> before = survey(rows, user, now_ms + 50);
    const TableSurvey<int> after = survey(folded(rows), user, now_ms + 50);
    RC_ASSERT(after.view.floor == before.view.floor);
    RC_ASSERT(after.view.horizon_ms == before.view.horizon_ms);
    RC_ASSERT(after.other_layout.has_value() == before.other_layout.has_value());
}
#endif

} // namespace
} // namespace snowflake::core
