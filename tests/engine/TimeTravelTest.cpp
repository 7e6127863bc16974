#include "core/runtime/Executable.h"
#include "tests/engine/Programs.h"
#include "tests/engine/RandomProgram.h"

namespace backstep::test {
namespace {

/// A hash of the bits of every value and gradient on show.
using Sight = std::map<std::pair<ValueId, Pass>, std::size_t>;

std::size_t hashOf(const Datum& datum)
{
    std::size_t hash = 0;
    const auto mix = [&](std::int64_t index, const Tensor& tensor) {
        const Tensor packed = tensor.contiguous();
        hash = qHashBits(packed.bytes().data(), packed.bytes().size(), hash + index + 1);
    };
    if (const auto* tensor = std::get_if<Tensor>(&datum))
        mix(0, *tensor);
    else if (const auto* list = std::get_if<TensorList>(&datum))
        list->forEachDefined(mix);
    return hash;
}

Sight look(Session& session)
{
    Sight sight;
    for (const auto& [id, status] : session.snapshot().values) {
        sight[{id, Pass::Forward}] = hashOf(session.value(id));
        sight[{id, Pass::Backward}] = hashOf(session.gradient(id));
    }
    return sight;
}

NamedTensors randomInputs(std::mt19937& random, std::int64_t width)
{
    const auto draw = [&](const Dims& sizes, float spread) {
        Tensor tensor = Tensor::uninitialized(DType::Float32, sizes);
        std::ranges::generate(tensor.writable<float>(), [&] { return std::normal_distribution(0.0F, spread)(random); });
        return tensor;
    };
    return {{"x", draw({width}, 0.4F)}, {"xs", draw({4, width}, 0.4F)}, {"w", draw({width, width}, 0.1F)}};
}

} // namespace

class TimeTravelTest : public QObject {
    Q_OBJECT

private slots:
    void anySeeksUnderAnyBudgetGiveTheBitsOfAStraightRun_data()
    {
        QTest::addColumn<QString>("device");
        QTest::addColumn<int>("seed");
        for (int seed = 0; seed < 30; ++seed)
            QTest::addRow("cpu %d", seed) << "cpu" << seed;
        for (int seed = 0; seed < 2; ++seed)
            QTest::addRow("vulkan %d", seed) << "vulkan" << seed;
    }

    void anySeeksUnderAnyBudgetGiveTheBitsOfAStraightRun()
    {
        QFETCH(const int, seed);
        std::mt19937 random(seed);
        // The wide ones have values that the machine lets go, and writes into.
        const int width = seed % 3 == 1 ? 300 : 5;
        const std::shared_ptr<const Graph> graph = parseGraph(randomProgram(random, width));
        const NamedTensors inputs = randomInputs(random, width);

        Session straight(graph, inputs, rowDevice());
        std::vector<Position> positions;
        while (straight.move(Motion::Step).reason == StopReason::Arrived)
            positions.push_back(straight.position());
        QVERIFY2(straight.lastStop().reason == StopReason::End, straight.lastStop().message.c_str());

        // One node at a time, with all of history.
        std::vector<Position> targets{Position::end()};
        std::ranges::sample(positions, std::back_inserter(targets), 10, random);
        std::map<Position, Sight> expected;
        straight.restart();
        while (straight.position() != Position::end()) {
            straight.move(Motion::Step);
            if (std::ranges::count(targets, straight.position()) > 0)
                expected[straight.position()] = look(straight);
        }

        for (const std::size_t budget : {std::size_t{0}, 20'000 + random() % 200'000, std::size_t{1} << 30U}) {
            Session session(graph, inputs, rowDevice(), {.memoryBudget = budget});
            std::ranges::shuffle(targets, random);
            for (const Position& target : targets) {
                session.seek(target);
                QVERIFY(session.position() == target);
                QVERIFY2(look(session) == expected.at(target), session.place().toString().c_str());
            }
            Executable executable(graph, rowDevice(), {.memoryBudget = budget}, Precision::Exact);
            for (const NamedTensor& gradient : executable.differentiate(inputs).gradients) {
                const Datum stepped = straight.gradient(idOf(straight, gradient.name));
                if (const auto* tensor = std::get_if<Tensor>(&stepped))
                    QVERIFY2(sameBits(gradient.tensor, *tensor), gradient.name.c_str());
            }
        }
    }

    void reverseStepsRetraceTheSteps()
    {
        for (int seed = 0; seed < 12; ++seed) {
            std::mt19937 random(seed);
            const std::shared_ptr<const Graph> graph = parseGraph(randomProgram(random, 5));
            Session session(graph, randomInputs(random, 5), device("cpu"));
            std::vector<Position> positions{session.position()};
            while (positions.back() != Position::end()) {
                session.move(Motion::Step);
                QVERIFY2(positions.back() < session.position(), session.place().toString().c_str());
                positions.push_back(session.position());
            }
            for (int sample = 0; sample < 40; ++sample) {
                const std::size_t index = random() % (positions.size() - 1);
                session.seek(positions[index + 1]);
                session.move(Motion::Step, Direction::Reverse);
                QVERIFY2(session.position() == positions[index], session.place().toString().c_str());
            }
        }
    }

    void recordedStatisticsEqualThoseOfASteppedRun()
    {
        using Norms = std::map<std::tuple<ValueId, Pass, Dims>, double>;
        for (int seed = 0; seed < 12; ++seed) {
            std::mt19937 random(seed);
            const int width = seed % 3 == 1 ? 1100 : 5;
            const std::shared_ptr<const Graph> graph = parseGraph(randomProgram(random, width));
            Session session(graph, randomInputs(random, width), device("cpu"));
            Norms norms;
            session.watchEverything();
            session.setSampleHandler([&](ValueId value, Pass pass, const Series::Sample& sample) {
                norms[{value, pass, sample.trips.vec()}] = sample.norm;
            });
            session.seek(Position::end());
            const Norms recorded = std::exchange(norms, {});
            session.restart();
            while (session.position() != Position::end())
                session.move(Motion::Step);
            QVERIFY(!recorded.empty());
            QVERIFY2(recorded == norms, std::to_string(seed).c_str());
        }
    }

    void historyStaysWithinItsBudget_data() { addDeviceRows(); }
    void historyStaysWithinItsBudget()
    {
        constexpr std::size_t budget = 100'000;
        const NamedTensors inputs{{"count", Tensor::scalar<std::int64_t>(600)}};
        Session session(program("scaling"), inputs, rowDevice(), {.memoryBudget = budget});
        for (const Pass pass : {Pass::Backward, Pass::Forward}) {
            for (const std::int64_t trip : {599, 3, 400, 399, 17}) {
                session.seek(after(session, "next", {trip}, pass));
                QCOMPARE(valueOf(session, "t"), trip);
                QCOMPARE_LE(session.snapshot(false).historyBytes, budget);
            }
        }
    }

    void aTightBudgetCostsFewRecomputations()
    {
        const auto dispatches = [](std::size_t budget) {
            const auto cpu = device("cpu");
            cpu->counters() = {};
            Executable(program("scaling"), cpu, {.memoryBudget = budget})
                .differentiate({{"count", Tensor::scalar<std::int64_t>(20'000)}});
            return cpu->counters().dispatches;
        };
        // The whole tape takes about 25 MB.
        QCOMPARE_LT(dispatches(1'000'000), 2.5 * dispatches(1'000'000'000));
        QCOMPARE_LT(dispatches(50'000), 10 * dispatches(1'000'000'000));
    }
};

const Registration<TimeTravelTest> timeTravelTest;

} // namespace backstep::test

#include "TimeTravelTest.moc"
