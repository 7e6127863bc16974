#include "core/tensor/Chunks.h"
#include "core/diagnosis/comparison/Runs.h"
#include "core/tensor/Statistics.h"
#include "tests/engine/Programs.h"

#include <numeric>
#include <random>

namespace backstep::test {
namespace {

constexpr std::int64_t sliceLength = 520;

/// For large_slices.bir. Trip `t` writes slice `t`, times `sqrt(scales[t])`.
NamedTensors sliceInputs(std::int64_t trips, const std::map<std::int64_t, double>& scales = {},
                         const std::map<std::int64_t, std::int64_t>& otherPlaces = {})
{
    Tensor xs = Tensor::uninitialized(DType::Float32, {trips, sliceLength});
    std::ranges::generate(xs.writable<float>(), [next = 0]() mutable { return std::sin(static_cast<float>(next++)); });
    Dims places(trips);
    std::iota(places.begin(), places.end(), 0);
    for (const auto& [trip, place] : otherPlaces)
        places[trip] = place;
    std::vector<double> all(trips, 1);
    for (const auto& [trip, scale] : scales)
        all[trip] = scale;
    return {{"xs", xs}, {"places", Tensor::fromInts(DType::Int64, {trips}, places)}, {"scales", floats(all)}};
}

Tensor tensorAt(Session& session, std::string_view name, Pass pass)
{
    const ValueId id = idOf(session, name);
    return std::get<Tensor>(pass == Pass::Forward ? session.value(id) : session.gradient(id));
}

bool areNormsAlike(double first, double second)
{
    return (std::isnan(first) && std::isnan(second)) || first == second || std::abs(first - second) < 1e-5 * second;
}

/// The CPU device, counting the elements that it summarises or hands to the host, and the bytes that it allocates.
class MeteredDevice : public Device {
public:
    std::string name() const override { return m_cpu->name(); }
    std::size_t memoryBytes() const override { return m_cpu->memoryBytes(); }
    Device& host() override { return *m_cpu; }
    Tensor upload(const Tensor& tensor) override { return tensor; }
    void write(Buffer& target, const Buffer& source) override { m_cpu->write(target, source); }
    std::vector<Summary> takeSummaries() override { return m_cpu->takeSummaries(); }
    void checkFaults() override {}
    void finish() override {}

    std::unique_ptr<CompiledKernel> compile(const Kernel& kernel, Precision precision) override
    {
        return m_cpu->compile(kernel, precision);
    }

    std::shared_ptr<Buffer> allocate(DType dtype, std::int64_t count) override
    {
        elements += count;
        return m_cpu->allocate(dtype, count);
    }

    Tensor download(const Tensor& tensor) override
    {
        elements += tensor.count();
        return tensor;
    }

    void summarize(const Tensor& tensor) override
    {
        elements += tensor.count();
        m_cpu->summarize(tensor);
    }

    std::int64_t elements = 0;

private:
    std::shared_ptr<Device> m_cpu = device("cpu");
};

} // namespace

class ChunksTest : public QObject {
    Q_OBJECT

private slots:
    void everyElementThatIsWrittenLiesInAChangedChunk()
    {
        std::seed_seq seed{1};
        std::mt19937 random(seed);
        const Tensor whole = Tensor::uninitialized(DType::Float32, {6, 90, 50});
        Chunks chunks;
        for (int round = 0; round < 300; ++round) {
            const int axis = round / 20 % 3;
            const auto start = static_cast<std::int64_t>(random() % (whole.sizes()[axis] - 2));
            const Tensor part = round % 3 == 0 ? whole.sliced(axis, start + 2, 2, -2) : whole.sliced(axis, start, 1);
            const Chunks before = chunks;
            chunks.noteWrite(whole.count(), part.layout(), part.offset());
            const Chunks::Range changed = chunks.changedSince(before).value_or(Chunks::Range{0, chunks.columns()});
            for (std::int64_t element = 0; element < part.count(); element += 7) {
                const Dims index = unravel(element, part.sizes());
                const std::int64_t column =
                    std::inner_product(index.begin(), index.end(), part.strides().begin(), part.offset()) %
                    chunks.columns();
                QVERIFY(column >= changed.first && column < changed.end);
            }
        }
    }

    void everyTripHasTheStatisticsOfTheWholeTensor_data() { addDeviceRows(); }
    void everyTripHasTheStatisticsOfTheWholeTensor()
    {
        // A spike and a NaN, each of which the trip after it overwrites.
        constexpr std::int64_t trips = 40;
        const NamedTensors inputs = sliceInputs(trips, {{10, 1e24}, {20, -1}}, {{11, 10}, {21, 20}});
        Session session(program("large_slices"), inputs, rowDevice());
        std::map<std::tuple<ValueId, Pass, std::int64_t>, double> norms;
        session.watchEverything();
        session.setSampleHandler([&](ValueId value, Pass pass, const Series::Sample& sample) {
            norms[{value, pass, sample.ordinal}] = sample.norm;
        });
        session.seek(Position::end());
        const auto normOfRows = [&](std::int64_t trip) {
            return norms.at({idOf(session, "rows"), Pass::Forward, trip});
        };
        QVERIFY(normOfRows(11) > 1e12 && normOfRows(12) < 1e3);
        QVERIFY(std::isnan(normOfRows(21)) && normOfRows(22) < 1e3);

        for (const Pass pass : {Pass::Forward, Pass::Backward}) {
            for (const char* name : {"rows", "newRows", "newColumns"}) {
                for (std::int64_t step = 0; step < trips; ++step) {
                    const std::int64_t trip = pass == Pass::Forward ? step : trips - 1 - step;
                    session.seek(after(session, name, {trip}, pass));
                    const Summary expected = summarizeOnHost(tensorAt(session, name, pass));
                    QVERIFY(areNormsAlike(norms.at({idOf(session, name), pass, trip}), expected.fullNorm()));
                    if (trip % 10 > 1)
                        continue;
                    const ValueStatus status = session.snapshot().values.at(idOf(session, name));
                    Summary shown = (pass == Pass::Forward ? status.summary : status.gradient).value_or(Summary());
                    QVERIFY(areNormsAlike(std::exchange(shown.norm, expected.norm), expected.norm));
                    QVERIFY(shown == expected);
                }
            }
        }
    }

    void seeksGiveTheBitsOfAStraightRun_data() { addDeviceRows(); }
    void seeksGiveTheBitsOfAStraightRun()
    {
        constexpr std::int64_t trips = 48;
        const NamedTensors inputs = sliceInputs(trips, {}, {{30, 2}, {31, 40}});
        struct Visit {
            Position position;
            const char* name = nullptr;
            Tensor tensor;
        };
        std::vector<Visit> visits;
        Session straight(program("large_slices"), inputs, rowDevice());
        for (std::int64_t trip = 1; trip < trips; trip += 7) {
            for (const char* name : {"rows", "newColumns"})
                visits.push_back({after(straight, name, {trip}, Pass::Forward), name});
            for (const char* name : {"rows", "columns", "xs"})
                visits.push_back({after(straight, "rows", {trip}, Pass::Backward), name});
        }
        std::ranges::sort(visits, {}, &Visit::position);
        for (Visit& visit : visits) {
            straight.seek(visit.position);
            QVERIFY(straight.position() == visit.position);
            const Tensor seen = tensorAt(straight, visit.name, visit.position.pass);
            visit.tensor = Tensor::fromDoubles(seen.dtype(), seen.sizes().vec(), seen.toDoubles());
        }

        std::seed_seq seed{2};
        std::mt19937 random(seed);
        for (const std::size_t budget : {std::size_t{1} << 30U, std::size_t{1'500'000}}) {
            Session session(program("large_slices"), inputs, rowDevice(), {.memoryBudget = budget});
            std::ranges::shuffle(visits, random);
            for (const Visit& visit : visits) {
                session.seek(visit.position);
                QVERIFY(sameBits(tensorAt(session, visit.name, visit.position.pass), visit.tensor));
                QCOMPARE_LE(session.snapshot(false).historyBytes, budget);
            }
        }
    }

    void checkpointsShareWhatHasNotChanged()
    {
        constexpr std::int64_t trips = 600;
        const auto cpu = std::make_shared<MeteredDevice>();
        Session session(program("large_slices"), sliceInputs(trips), cpu);
        session.seek(after(session, "rows", {trips - 1}, Pass::Forward));
        const std::size_t held = session.snapshot(false).historyBytes;
        const std::int64_t before = cpu->elements;
        for (std::int64_t trip = trips - 2; trip > trips / 2; trip -= 20)
            session.seek(after(session, "rows", {trip}, Pass::Forward));
        // Each seek leaves several checkpoints, and each of those would hold two whole tensors.
        QCOMPARE_LT(session.snapshot(false).historyBytes - held, 4 * sizeof(float) * trips * sliceLength);
        QCOMPARE_LT(cpu->elements - before, 20 * trips * sliceLength);
    }

    void breakingOnNanAndComparingFindOneBadSlice()
    {
        Session faulty(program("large_slices"), sliceInputs(40, {{25, -1}}), device("cpu"));
        faulty.addBreakpoint({.nonFinite = true});
        faulty.move(Motion::Continue);
        QCOMPARE(faulty.place().node->name(), "root");
        QCOMPARE(valueOf(faulty, "place"), 25);
        faulty.move(Motion::Continue);
        QVERIFY(faulty.position().pass == Pass::Backward);

        const std::shared_ptr<const Graph> graph = program("large_slices");
        Session first(graph, sliceInputs(40), device("cpu"));
        Session second(graph, sliceInputs(40), device("cpu"));
        second.seek(after(second, "where", {25}, Pass::Forward));
        second.move(Motion::Step);
        second.set(idOf(second, "where"), Tensor::scalar<std::int64_t>(30));
        const std::optional<Difference> found = compareRuns(first, second, {}).difference;
        QVERIFY(found && found->element);
        QCOMPARE(found->site.value, idOf(first, "newRows"));
        QCOMPARE(found->element->index.front(), found->element->second == 0 ? 25 : 30);
        QVERIFY2(found->message.ends_with("of 20800 elements differ)"), found->message.c_str());
    }

    void fourTimesTheTripsCostFourTimesAsMuch_data()
    {
        QTest::addColumn<QString>("work");
        for (const char* work : {"curves", "watch", "break", "compare"})
            QTest::addRow("%s", work) << work;
    }

    void fourTimesTheTripsCostFourTimesAsMuch()
    {
        QFETCH(const QString, work);
        const auto elementsFor = [&](std::int64_t trips) {
            const auto cpu = std::make_shared<MeteredDevice>();
            const std::shared_ptr<const Graph> graph = program("large_slices");
            Session session(graph, sliceInputs(trips), cpu);
            if (work == "watch")
                session.watchEverything();
            if (work == "break")
                session.addBreakpoint({.nonFinite = true});
            if (work == "compare") {
                Session other(graph, sliceInputs(trips), cpu);
                compareRuns(session, other, {});
            } else {
                session.move(Motion::Continue);
            }
            return session.position() == Position::end() ? cpu->elements : 0;
        };
        const std::int64_t few = elementsFor(50);
        const std::int64_t many = elementsFor(200);
        QCOMPARE_GT(many, few);
        QCOMPARE_LT(many, 5 * few);
    }
};

const Registration<ChunksTest> chunksTest;

} // namespace backstep::test

#include "ChunksTest.moc"
