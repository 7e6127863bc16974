#include "core/debug/curves/Trends.h"
#include "tests/engine/Programs.h"

#include <cmath>

namespace backstep::test {
namespace {

std::vector<Position> walk(Session& session, Motion motion, Direction direction)
{
    std::vector<Position> visited{session.position()};
    while (session.move(motion, direction).reason == StopReason::Arrived)
        visited.push_back(session.position());
    visited.push_back(session.position());
    return visited;
}

std::vector<double> normsOf(const Series& series)
{
    std::vector<double> norms;
    for (const Series::Bucket& bucket : series.buckets())
        norms.push_back(bucket.highest.value_or(Series::Sample()).norm);
    return norms;
}

Curves curvesOf(Session& session, std::string_view name)
{
    for (const Curves& curves : session.snapshot(false).curves) {
        if (curves.value == idOf(session, name))
            return curves;
    }
    fail("{} has no curves", name);
}

} // namespace

class SessionTest : public QObject {
    Q_OBJECT

private slots:
    void stepsVisitEveryNodeOfBothPasses()
    {
        Session session(program("growth"), {}, device("cpu"));
        std::vector<std::string> places;
        for (const Position& position : walk(session, Motion::Step, Direction::Onward))
            places.push_back(placeOf(session.graph(), position).toString());
        QCOMPARE(places.size(), 20U);
        QCOMPARE(places[1], "forward, grow trip 0: less test");
        QCOMPARE(places[2], "forward, grow trip 0: entering the body");
        QCOMPARE(places[3], "forward, grow trip 0: mul times");
        QCOMPARE(places[10], "forward, grow trip 3: less test");
        QCOMPARE(places[11], "forward: while grow");
        QCOMPARE(places[14], "backward, grow trip 2: mul times");
        QCOMPARE(places[18], "backward, grow trip 0: mul times");
    }

    void reverseStepsRetraceTheSteps()
    {
        for (const char* name : {"growth", "nested", "lists"}) {
            Session session(program(name), {}, device("cpu"));
            const std::vector<Position> onward = walk(session, Motion::Step, Direction::Onward);
            std::vector<Position> back = walk(session, Motion::Step, Direction::Reverse);
            std::ranges::reverse(back);
            QVERIFY(std::ranges::is_sorted(onward));
            QVERIFY2(onward == back, name);
        }
    }

    void nextFinishAndTripGoWhereTheySay()
    {
        Session session(program("nested"), {}, device("cpu"));
        const auto goes = [&](Motion motion, Direction direction, const Position& expected) {
            session.move(motion, direction);
            return session.position() == expected;
        };
        session.seek(after(session, "product", {3, 0}, Pass::Forward));
        QVERIFY(goes(Motion::Trip, Direction::Onward, after(session, "product", {3, 1}, Pass::Forward)));
        QVERIFY(goes(Motion::Finish, Direction::Onward, after(session, "scaled", {3}, Pass::Forward)));
        QVERIFY(goes(Motion::Trip, Direction::Reverse, after(session, "scaled", {2}, Pass::Forward)));
        QVERIFY(goes(Motion::Next, Direction::Reverse, after(session, "x", {2}, Pass::Forward)));
        QVERIFY(goes(Motion::Next, Direction::Onward, after(session, "scaled", {2}, Pass::Forward)));
        session.seek(after(session, "product", {3, 1}, Pass::Backward));
        QVERIFY(goes(Motion::Trip, Direction::Onward, after(session, "product", {3, 0}, Pass::Backward)));
        QVERIFY(goes(Motion::Trip, Direction::Onward, after(session, "scaled", {3}, Pass::Backward)));
    }

    void aLoopShowsItsTripsInTheBackwardPassToo_data() { addDeviceRows(); }
    void aLoopShowsItsTripsInTheBackwardPassToo()
    {
        Session session(program("growth"), {}, rowDevice());
        session.seek(after(session, "next", {1}, Pass::Backward));
        const Snapshot snapshot = session.snapshot();
        const LoopStatus& loop = snapshot.loops.at(session.graph().findNode("grow")->id());
        QVERIFY(loop.trip == 1 && loop.tripCount == 3 && loop.predicate == true);
        QCOMPARE(valueOf(session, "y"), 2.0);
        QCOMPARE(gradientOf(session, "y"), 4.0);
        QCOMPARE(snapshot.values.at(idOf(session, "w")).gradient.value_or(Summary()).norm, 8.0);
    }

    void whatIsNotThereIsSaidToBeSo()
    {
        Session session(program("growth"), {}, device("cpu"));
        VERIFY_ERROR(valueOf(session, "result"), "not computed yet");
        VERIFY_ERROR(valueOf(session, "next"), "only inside grow");
        QVERIFY(std::holds_alternative<std::monostate>(session.gradient(idOf(session, "w"))));
    }

    void breakpointsStopInBothDirections()
    {
        Session session(program("scaling"), {}, device("cpu"), {.memoryBudget = 20'000});
        const auto everyTenth = [](Session& stopped) { return stopped.place().trips().back() % 10 == 3; };
        session.addBreakpoint({.node = session.graph().findNode("scale")->id(), .condition = everyTenth});
        const auto stops = [&](Direction direction) {
            Dims trips;
            while (session.move(Motion::Continue, direction).reason == StopReason::Breakpoint)
                trips.push_back(session.place().trips().back());
            return trips;
        };
        QCOMPARE(stops(Direction::Onward), (Dims{3, 13, 23, 23, 13, 3}));
        QCOMPARE(stops(Direction::Reverse), (Dims{3, 13, 23, 23, 13, 3}));
        QCOMPARE(session.lastStop().reason, StopReason::Start);
    }

    void aNonFiniteBreakpointStopsWhereItBegins()
    {
        Session session(program("scaling"),
                        {{"rate", Tensor::scalar(1e10F)}, {"count", Tensor::scalar<std::int64_t>(6)}}, device("cpu"));
        session.addBreakpoint({.nonFinite = true});
        session.move(Motion::Continue);
        QCOMPARE(session.place().toString(), "forward, steps trip 3: mul scale");
    }

    void curvesHoldEachTripOnceHoweverOftenItIsVisited_data() { addDeviceRows(); }
    void curvesHoldEachTripOnceHoweverOftenItIsVisited()
    {
        Session session(program("growth"), {}, rowDevice());
        session.seek(after(session, "next", {1}, Pass::Backward));
        session.seek(after(session, "next", {0}, Pass::Forward));
        session.watch(idOf(session, "next"));
        session.move(Motion::Continue);
        QCOMPARE(normsOf(curvesOf(session, "y").norms), (std::vector{1.0, 2.0, 4.0}));
        QCOMPARE(normsOf(curvesOf(session, "y").gradientNorms), (std::vector{2.0, 4.0, 8.0}));
        QCOMPARE(normsOf(curvesOf(session, "next").gradientNorms), (std::vector{1.0, 2.0, 4.0}));
    }

    void aLargeValueWrittenBySliceIsRecordedOnEveryTrip()
    {
        constexpr std::size_t trips = 1500;
        Session session(program("slices"), {{"xs", Tensor::full(DType::Float32, {trips, 64}, 0.25)}}, device("cpu"));
        session.move(Motion::Continue);
        QCOMPARE(curvesOf(session, "h").norms.buckets().size(), trips);
        QCOMPARE(curvesOf(session, "out").norms.buckets().size(), trips);
    }

    void ordinalsCountTripsOverAllExecutions()
    {
        Session session(program("nested"), {}, device("cpu"));
        session.move(Motion::Continue);
        const NodeId inner = session.graph().findNode("inner")->id();
        QCOMPARE(session.snapshot(false).totalTrips.at(inner), 6);
        QCOMPARE(session.tripsOfOrdinal(inner, 0), (Dims{1, 0}));
        QCOMPARE(session.tripsOfOrdinal(inner, 4), (Dims{3, 1}));
    }

    void thinningHidesNoSpikeAndNoNan()
    {
        Series series(16);
        for (std::int64_t trip = 99'999; trip >= 0; --trip) {
            const double special = trip == 12'345 ? 1e30 : 1e-30;
            series.add({trip, {trip}, trip == 777 ? std::nan("") : (trip % 50'000 == 12'345 ? special : 1)});
        }
        QCOMPARE_LE(series.buckets().size(), 16U);
        Dims notable;
        for (const Series::Bucket& bucket : series.buckets()) {
            for (const auto& sample : {bucket.lowest, bucket.highest, bucket.nonFinite}) {
                if (sample && sample->norm != 1)
                    notable.push_back(sample->ordinal);
            }
        }
        QCOMPARE(notable, (Dims{62'345, 12'345, 777}));
    }

    void aSteadySumIsNoTrend()
    {
        TrendTracker tracker;
        Series::Sample sample{0, {0}};
        for (std::int64_t trip = 1'100'000; trip >= 0; --trip) {
            sample.ordinal = trip;
            sample.trips = {trip};
            ++sample.norm;
            tracker.add(sample);
        }
        tracker.endExecution();
        QVERIFY(!tracker.growth());
    }

    void aWhatIfChangesAllThatFollowsAndCanBeRemoved_data() { addDeviceRows(); }
    void aWhatIfChangesAllThatFollowsAndCanBeRemoved()
    {
        // w is 2 on trip 0 and then 3, so the result is y0 * 2 * 3.
        Session session(program("growth"), {}, rowDevice(), {.memoryBudget = 0});
        session.seek(after(session, "y", {1}, Pass::Forward));
        session.set(idOf(session, "w"), Tensor::scalar(3.0));
        session.move(Motion::Continue);
        QCOMPARE(valueOf(session, "result"), 6.0);
        QCOMPARE(gradientOf(session, "y0"), 6.0);
        QCOMPARE(gradientOf(session, "w"), 3.0 + 2.0);
        session.seek(after(session, "next", {0}, Pass::Forward));
        QCOMPARE(valueOf(session, "w"), 2.0);

        session.removeWhatIf(0);
        session.move(Motion::Continue);
        QCOMPARE(gradientOf(session, "w"), 12.0);
    }

    void aLiteralCanBeSetToo()
    {
        Session session(parseGraph("graph g(%x = 0.0) { %eps = 0.0 %y = sqrt(add(%x, %eps)) return %y }"), {},
                        device("cpu"));
        session.seek(Position::end());
        session.set(idOf(session, "eps"), Tensor::scalar(0.25));
        session.seek(after(session, "eps", {}, Pass::Forward));
        session.set(idOf(session, "eps"), Tensor::scalar(4.0));
        session.seek(Position::end());
        QCOMPARE(gradientOf(session, "x"), 0.25);
    }

    void aFailedRunPausesWithItsOperandsOnShow_data() { addDeviceRows(); }
    void aFailedRunPausesWithItsOperandsOnShow()
    {
        Session session(program("lookup"), lookupInputs(100, 40), rowDevice());
        const Stop stop = session.move(Motion::Continue);
        QCOMPARE(stop.reason, StopReason::Failed);
        QVERIFY(stop.node == session.graph().findNode("look")->id());
        QCOMPARE(session.place().trips(), Dims{40});
        QCOMPARE(valueOf(session, "id"), 12.0);
        QCOMPARE(curvesOf(session, "total").norms.buckets().size(), 41U);

        session.set(idOf(session, "id"), Tensor::scalar(3));
        QCOMPARE(session.move(Motion::Continue).reason, StopReason::End);
    }

    void aLateFaultIsNotLostInABreakpointsCondition()
    {
        Session session(program("lookup"), lookupInputs(100, 40), device("vulkan"));
        const auto looks = [](Session& stopped) { return stopped.snapshot().values.empty(); };
        session.addBreakpoint({.op = "tanh", .condition = looks});
        QCOMPARE(session.move(Motion::Continue).reason, StopReason::Failed);
        QCOMPARE(session.place().trips(), Dims{40});
    }

    void anInterruptedRunGoesOnToTheSameResult()
    {
        Session session(program("nested"), {}, device("cpu"), {.memoryBudget = 0});
        session.setProgressHandler([] { return false; });
        QCOMPARE(session.move(Motion::Continue).reason, StopReason::Interrupted);
        session.setProgressHandler({});
        QCOMPARE(session.move(Motion::Continue).reason, StopReason::End);
        QCOMPARE(gradientOf(session, "x0"), std::pow(1.25, 6));
    }

    void theProfileCountsEachRunOfANode()
    {
        Session session(program("nested"), {}, device("cpu"));
        const std::vector<NodeProfile> profiles = session.profile();
        const auto times = std::ranges::find(profiles, session.graph().findNode("times")->id(), &NodeProfile::node);
        QVERIFY(times != profiles.end());
        QCOMPARE(times->runs, 6);
        QCOMPARE(times->bytes, sizeof(float));
    }
};

const Registration<SessionTest> sessionTest;

} // namespace backstep::test

#include "SessionTest.moc"
