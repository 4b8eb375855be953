// What the state table's rows mean to a worker id, and how a renewal raises one.
#include "core/generator/table_rules.hpp"

#include <gtest/gtest.h>
#ifndef SNOWFLAKE_WITHOUT_RAPIDCHECK
#include <rapidcheck/gtest.h>
#endif

#include <vector>

namespace snowflake::core {
namespace {

using Row = StoredRow<int>;

constexpr int32_t worker = 42;
constexpr int64_t this_run = 7;
constexpr int64_t other_run = 9;
constexpr int64_t file_ms = 5000;
constexpr TableUser names_layout{worker, this_run};

Layout layout_with_epoch(int64_t epoch_ms) {
    Layout layout{};
    layout.epoch_ms = epoch_ms;
    return layout;
}

Row row(int32_t worker_id, int64_t run_id, int64_t last_ms, int32_t lead_ms = 0) {
    return {.values = {worker_id, last_ms, lead_ms, run_id}, .permanent = true};
}

Row recording(Row row, const Layout &layout) {
    row.values.layout_recorded = true;
    row.values.layout = layout;
    return row;
}

TableSurvey<int> survey(std::vector<Row> rows, const TableUser &user = names_layout) {
    Slot slot;
    slot.publish_file_horizon({file_ms, file_ms - 1000});
    TableSurvey<int> found;
    int location = 0;
    for (Row &each : rows) {
        each.location = location++;
        found.add(each, user, slot);
    }
    return found;
}

int location_to_raise(const TableSurvey<int> &found) {
    return found.row_to_raise ? found.row_to_raise->location : -1;
}

TEST(TableRules, ThisRunsRowIsAHorizonAndNoFloor) {
    const TableView view = survey({row(worker, this_run, file_ms)}).view;
    EXPECT_EQ(view.horizon_ms, file_ms);
    EXPECT_EQ(view.floor, Horizon{});
}

TEST(TableRules, AnyOtherRowOfTheWorkerOrOfEveryWorkerIsAFloor) {
    for (const Row &floor :
         {row(worker, other_run, 4000, 100), row(worker, 0, 4000, 100),
          row(every_worker, 0, 4000, 100), row(every_worker, this_run, 4000, 100)}) {
        const TableView view = survey({floor}).view;
        EXPECT_EQ(view.floor, (Horizon{4000, 3900}));
        EXPECT_EQ(view.horizon_ms, no_time);
    }
}

TEST(TableRules, ARowOfThisRunAboveTheFileIsAFloor) {
    const TableView view = survey({row(worker, this_run, file_ms + 1)}).view;
    EXPECT_EQ(view.floor.last_ms, file_ms + 1);
    EXPECT_EQ(view.horizon_ms, no_time);
}

TEST(TableRules, AnotherWorkersRowMeansNothing) {
    const TableSurvey<int> found = survey({row(worker + 1, other_run, 9000)});
    EXPECT_EQ(found.view.floor, Horizon{});
    EXPECT_FALSE(found.row_to_raise);
}

TEST(TableRules, ARowThatMayGoIsAFloorButNoHorizonAndIsNotRaised) {
    std::vector rows{row(worker, this_run, 4000), row(worker, other_run, 3000)};
    for (Row &each : rows)
        each.permanent = false;
    const TableSurvey<int> found = survey(rows);
    EXPECT_EQ(found.view.floor.last_ms, 3000);
    EXPECT_EQ(found.view.horizon_ms, no_time);
    EXPECT_FALSE(found.row_to_raise);
}

TEST(TableRules, TheWorkersHighestRowIsRaised) {
    const std::vector rows{row(worker, this_run, 1000), row(worker, other_run, 3000),
                           row(every_worker, 0, 4000), row(worker, 0, 2000)};
    EXPECT_EQ(location_to_raise(survey(rows)), 1);
}

TEST(TableRules, TypedNumbersAreSafeToComputeWith) {
    const Horizon floor = survey({row(worker, 0, INT64_MAX, INT32_MIN)}).view.floor;
    EXPECT_GT(floor.last_ms, end_of_time_ms);
    EXPECT_LT(floor.last_ms, INT64_MAX / 1000);
    EXPECT_EQ(floor.lead_ms(), 0);
    EXPECT_EQ(survey({row(worker, 0, INT64_MIN, INT32_MAX)}).view.floor, Horizon{});
}

TEST(TableRules, AHorizonCountsForTheSettingOnlyOnceItRecordsTheLayout) {
    const TableUser user{worker, this_run, layout_with_epoch(1)};
    const TableSurvey<int> before = survey({row(worker, this_run, 4000)}, user);
    EXPECT_EQ(before.view.horizon_ms, no_time);

    const Row raised{.values = before.raised(user, {4000, 3000}), .permanent = true};
    EXPECT_EQ(survey({raised}, user).view.horizon_ms, 4000);
}

TEST(TableRules, AnyRowCanRecordAnotherLayoutButACallThatNamesItsOwnIsNotChecked) {
    const std::vector rows{recording(row(worker + 1, other_run, 0), layout_with_epoch(2))};
    EXPECT_EQ(survey(rows, {worker, this_run, layout_with_epoch(1)}).other_layout,
              layout_with_epoch(2));
    EXPECT_FALSE(survey(rows, {worker, this_run, layout_with_epoch(2)}).other_layout);
    EXPECT_FALSE(survey(rows).other_layout);
}

TEST(TableRules, RaisingKeepsAHigherTimeAndARecordedLayout) {
    const StateRow old = recording(row(worker, other_run, 4000, 100), layout_with_epoch(1)).values;
    StateRow expected = old;
    expected.run_id = this_run;
    EXPECT_EQ(raised_row(&old, names_layout, {3000, 2000}), expected);

    expected.last_ms = 4500;
    expected.lead_ms = 1000;
    EXPECT_EQ(raised_row(&old, names_layout, {4500, 3500}), expected);
}

#ifndef SNOWFLAKE_WITHOUT_RAPIDCHECK
RC_GTEST_PROP(TableRules, ACopysFloorCoversEveryRowAndTheRaisedHorizon, ()) {
    std::vector<Row> rows(*rc::gen::inRange<size_t>(0, 8));
    int64_t highest_ms = no_time;
    for (Row &each : rows) {
        each = row(*rc::gen::element(worker, every_worker), *rc::gen::element(this_run, other_run),
                   *rc::gen::inRange<int64_t>(0, 2 * file_ms));
        each.permanent = *rc::gen::arbitrary<bool>();
        highest_ms = std::max(highest_ms, each.values.last_ms);
    }

    const TableSurvey<int> found = survey(rows);
    const Row raised{.values = found.raised(names_layout, {file_ms, file_ms - 1000})};
    if (found.row_to_raise)
        rows[found.row_to_raise->location] = raised;
    else
        rows.push_back(raised);

    const TableUser copy{worker, 11};
    RC_ASSERT(survey(rows, copy).view.floor.last_ms == std::max(highest_ms, file_ms));
}
#endif

} // namespace
} // namespace snowflake::core
