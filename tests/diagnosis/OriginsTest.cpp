#include "core/debug/session/SessionInternals.h"
#include "core/diagnosis/Diagnosis.h"
#include "core/diagnosis/search/Reading.h"
#include "core/runtime/Executable.h"
#include "tests/engine/Programs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <random>

namespace backstep::test {
namespace {

using Headlines = std::vector<std::string>;

/// The origins of the first output, or of the gradient of the first input, at the end of the run.
struct Search {
    Search(const std::string& text, const NamedTensors& inputs = {}, Pass pass = Pass::Forward,
           const RunOptions& options = {}, const std::shared_ptr<Device>& chosen = device("cpu"))
        : graph(parseGraph(text)), session(graph, inputs, chosen, options)
    {
        session.seek(Position::end());
        const Block& root = *graph->root();
        findings = findOrigins(session, (pass == Pass::Forward ? root.outputs() : root.inputs()).front()->id(), pass);
    }

    /// "root [3]": the blamed node or input of each, with its trips if it has any.
    Headlines blamed() const
    {
        Headlines names;
        for (const Finding& finding : findings) {
            const Dims trips = placeOf(*graph, finding.position).trips();
            names.push_back(finding.node ? graph->node(*finding.node)->name()
                                         : graph->value(finding.value.value_or(0))->name());
            names.back() += trips.empty() ? "" : " " + formatDims(trips);
        }
        return names;
    }

    /// "x 0 [1,2]": the input, the axis and the rows.
    Headlines rows() const
    {
        Headlines parts;
        for (const InputRows& part : findings.at(0).rows)
            parts.push_back(fmt::format("{} {} {}", part.input, part.axis, formatDims(part.rows)));
        return parts;
    }

    std::shared_ptr<const Graph> graph;
    Session session;
    std::vector<Finding> findings;
};

/// Ones, but for `value` at some row-major positions.
Tensor onesBut(Dims sizes, DimsRef elements, float value)
{
    Tensor tensor = Tensor::full(DType::Float32, std::move(sizes), 1);
    for (const std::int64_t element : elements)
        tensor.writable<float>()[element] = value;
    return tensor;
}

/// Takes the logarithms of `count` inputs of 3 by 3, and moves, drops and combines them at random.
std::string randomProgram(int count, std::mt19937& random)
{
    const Headlines steps{"add({0}, {1})",
                          "where(%mask, {0}, {1})",
                          "transpose({0})",
                          "tanh({0})",
                          "cumsum({0}, 1)",
                          "trilu({0}, upper=0)",
                          "gather(concat({0}, {1}, axis=0), [4, 0, 0])",
                          "list_at(list_insert(list({0}), {1}), 1)",
                          "list_concat(list_erase(list_split(concat({0}, slice({1}, [0], [1]), axis=0)), 1), axis=0)",
                          "set_slice({0}, gather({1}, 0), 2)",
                          "matmul(trilu({0}), where(%mask, {1}, 1.0))"};
    std::string text = "graph g(";
    for (int input = 0; input < count; ++input)
        text += fmt::format("%x{}: f32[3,3], ", input);
    text += "%mask = bool[3,3]{true, false, false, true, true, false, false, false, true}) {\n";
    for (int input = 0; input < count; ++input)
        text += fmt::format("%v{0} = log(%x{0}) @log{0}\n", input);
    // Each step takes two values that nothing has read yet, so all logarithms may reach the last.
    for (int value = count; value < 2 * count - 1; ++value) {
        const auto name = [&](int offset) { return fmt::format("%v{}", 2 * (value - count) + offset); };
        const std::string first = fmt::format(fmt::runtime(steps[random() % steps.size()]), name(0), name(1));
        const std::string second = fmt::format(fmt::runtime(steps[random() % steps.size()]), name(1), name(0));
        text += fmt::format("%v{} = {}\n", value, fmt::format(fmt::runtime(steps[random() % 2]), first, second));
    }
    return text + fmt::format("return %v{} }}", 2 * count - 2);
}

const std::string storingLoop = R"(
    graph g(%xs: f32[?,?,?], %w = 0.5) {
        %n, %last, %stored = while(0, mul(gather(%xs, 0), 0.0), mul(%xs, 0.0)) @steps {
            cond(%t, %h, %out) { return less(%t, 40) }
            body(%t, %h, %out) {
                %next = tanh(add(mul(%h, %w), sqrt(gather(%xs, %t)) @root))
                return add(%t, 1), %next, set_slice(%out, %next, %t)
            }
        }
        return reduce_sum(mul(%stored, %stored), keepdims=0)
    })";

} // namespace

class OriginsTest : public QObject {
    Q_OBJECT

private slots:
    void theOriginsAreThoseThatSpoilTheResultOnTheirOwn()
    {
        constexpr int count = 6;
        std::mt19937 random(11);
        int harmless = 0;
        int harmful = 0;
        for (int round = 0; round < 25; ++round) {
            const std::string text = randomProgram(count, random);
            Executable executable(parseGraph(text), device("cpu"));
            NamedTensors healthy;
            for (int input = 0; input < count; ++input)
                healthy.push_back({fmt::format("x{}", input), onesBut({3, 3}, {}, 0)});
            NamedTensors faulty = healthy;
            Headlines expected;
            for (int input = 0; input < count; ++input) {
                NamedTensors alone = healthy;
                alone[input].tensor = faulty[input].tensor =
                    onesBut({3, 3}, {static_cast<std::int64_t>(random() % 9)}, -1);
                const std::vector<double> result = executable.run(alone).front().tensor.toDoubles();
                if (std::ranges::any_of(result, [](double number) { return std::isnan(number); }))
                    expected.push_back(fmt::format("log{}", input));
            }
            QVERIFY2(Search(text, faulty).blamed() == expected, text.c_str());
            harmful += countOf(expected);
            harmless += count - countOf(expected);
        }
        QVERIFY(harmless > 20 && harmful > 20);
    }

    void oneBadElementIsFoundAmongManyOthers()
    {
        Tensor negatives = Tensor::full(DType::Float32, {5000}, -1);
        negatives.writable<float>()[2501] = 1;
        const Search search(
            "graph g(%a: f32[n], %b: f32[n]) { return reduce_sum(add(log(%a) @first, log(%b) @second)) }",
            {{"a", onesBut({5000}, {2501}, -1)}, {"b", negatives}});
        QCOMPARE(search.blamed(), (Headlines{"first", "second"}));
        QCOMPARE(search.findings[0].element.value_or(Element()).index, Dims{2501});
        QCOMPARE(search.rows(), Headlines{"a 0 [2501]"});
        QCOMPARE(search.findings[0].path.size(), 2U);
    }

    void anInfBehindANanIsAnOriginOnlyWhereItWouldDoHarm()
    {
        const std::string start =
            "graph g(%x = [-1.0, 1.0], %m = [1.0, 0.0]) { %y = add(sqrt(%x) @root, log(%m) @mask) ";
        QCOMPARE(Search(start + "return reduce_sum(%y) }").blamed(), (Headlines{"root", "mask"}));
        QCOMPARE(Search(start + "return reduce_sum(softmax(%y)) }").blamed(), Headlines{"root"});
    }

    void aLoopIsSearchedAlikeInAnyMemory_data() { addDeviceRows(); }

    void aLoopIsSearchedAlikeInAnyMemory()
    {
        // A row of the stored states is large enough to be written in place, and to be let go by the run.
        const Dims sizes{40, 3, 700};
        const auto at = [](std::int64_t trip, std::int64_t row) { return (trip * 3 + row) * 700 + 5; };
        for (const std::size_t budget : {std::size_t{1} << 30, std::size_t{200'000}}) {
            const Search nan(storingLoop, {{"xs", onesBut(sizes, {at(2, 1), at(30, 2)}, -1)}}, Pass::Backward,
                             {.memoryBudget = budget}, rowDevice());
            QCOMPARE(nan.blamed(), Headlines{"root [2]"});
            QCOMPARE(nan.findings[0].position.pass, Pass::Forward);
            QCOMPARE(nan.rows(), (Headlines{"xs 0 [2]", "xs 1 [1]"}));
            const Search slope(storingLoop, {{"xs", onesBut(sizes, {at(9, 1), at(21, 2)}, 0)}}, Pass::Backward,
                               {.memoryBudget = budget}, rowDevice());
            QCOMPARE(slope.blamed(), Headlines{"root [21]"});
            QCOMPARE(slope.rows(), (Headlines{"xs 0 [21]", "xs 1 [2]"}));
        }
    }

    void rowsAreFollowedThroughMasksAndProducts()
    {
        const Search masked(R"(graph g(%x: f32[3,2], %keep = bool[3,2]{true, false, false, false, true, true},
                                       param %w = f32[2,2]{1, 2, 3, 4}) {
                                   return softmax(where(%keep, matmul(%x, %w), -inf)) @weights })",
                            {{"x", onesBut({3, 2}, {}, 0)}});
        QCOMPARE(masked.blamed(), Headlines{"weights"});
        QCOMPARE(masked.rows(), Headlines{"keep 0 [1]"});
        const std::string norm = "graph g(%x: f32[4,2]) { return div(%x, reduce_sum(%x, [AXIS])) }";
        const auto along = [&](const char* axis) { return QString(norm.c_str()).replace("AXIS", axis).toStdString(); };
        QCOMPARE(Search(along("1"), {{"x", onesBut({4, 2}, {2, 6}, -1)}}).rows(), Headlines{"x 0 [1,3]"});
        QCOMPARE(Search(along("0"), {{"x", onesBut({4, 2}, {0, 1, 2, 3}, -1)}}).rows(), Headlines());
    }

    void aSumOfFiniteGradientsIsBlamedWhereItOverflows()
    {
        const Search search(R"(graph g(%w = [1e-30, 1.0]) {
            %n, %total = while(0, 0.0) {
                cond(%t, %s) { return less(%t, 10) }
                body(%t, %s) { return add(%t, 1), add(%s, reduce_sum(mul(%w, [1e38, 1.0]) @scale, keepdims=0)) }
            }
            return %total })",
                            {}, Pass::Backward);
        // Going backwards, the fourth share of 1e38 is one too many.
        QCOMPARE(search.blamed(), Headlines{"scale [6]"});
        QCOMPARE(search.findings[0].mechanism, "gradient_sum");
    }

    void aGradientThatReadsABadResultLeadsToTheForwardPass()
    {
        QCOMPARE(Search("graph g(%x = 100.0) { return exp(%x) @grow }", {}, Pass::Backward).findings.at(0).title,
                 "Inf born in exp, forward");
    }

    void aWhatIfIsTheOriginOnlyForThoseWhoReadIt()
    {
        const std::shared_ptr<const Graph> graph = parseGraph("graph g(%x = [-1.0, 1.0]) { %y = log(%x) @log %early = "
                                                              "neg(%y) %late = abs(%y) return add(%early, %late) }");
        Session session(graph, {}, device("cpu"));
        session.seek(after(session, "early", {}, Pass::Forward));
        session.set(idOf(session, "y"), floats({1, std::nan("")}));
        session.seek(Position::end());
        const auto titleOf = [&](const char* name) {
            const std::vector<Finding> findings = findOrigins(session, idOf(session, name), Pass::Forward);
            return findings.size() == 1 ? findings[0].title : "";
        };
        QCOMPARE(titleOf("early"), "NaN born in log, forward");
        QCOMPARE(titleOf("late"), "The what-if for y arrives with NaN");
    }
};

const Registration<OriginsTest> originsTest;

} // namespace backstep::test

#include "OriginsTest.moc"
