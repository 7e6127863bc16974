#include "core/diagnosis/Diagnosis.h"
#include "core/formats/arrays/Arrays.h"
#include "core/formats/onnx/Exporter.h"
#include "core/project/FloatMode.h"
#include "core/project/file/ProjectFile.h"
#include "core/runtime/Executable.h"
#include "core/runtime/PlanReport.h"
#include "tests/engine/Programs.h"

#include <QTemporaryDir>

namespace backstep::test {
namespace {

/// A model of tests/data/stops, with inputs for which its own framework raises and inputs for which it does not.
struct StoppingCase {
    explicit StoppingCase(const QString& file) : project(openProject(BACKSTEP_TEST_DATA "/stops/" + file.toStdString()))
    {
        const std::string stem = file.section('.', 0, 0).toStdString();
        for (const auto& [name, tensor] : readArrays(BACKSTEP_TEST_DATA "/stops/" + stem + ".npz")) {
            if (name == "output")
                output = tensor;
            else
                (name.starts_with("good") ? good : bad).push_back({name.substr(name.find('.') + 1), tensor});
        }
    }

    Project project;
    NamedTensors good;
    NamedTensors bad;
    Tensor output;
};

bool givesFrameworksOutput(const std::shared_ptr<const Graph>& graph, const StoppingCase& given, const QString& where)
{
    const Tensor found = Executable(graph, device(where)).run(given.good).front().tensor;
    const auto agree = [](double a, double b) { return std::abs(a - b) < 1e-5; };
    return found.sizes().equals(given.output.sizes()) &&
           std::ranges::equal(found.toDoubles(), given.output.toDoubles(), agree);
}

std::vector<Finding> diagnosed(const std::shared_ptr<const Graph>& graph, const NamedTensors& inputs,
                               const QString& where = "cpu")
{
    Session session(graph, inputs, device(where), {});
    return diagnose(session).findings;
}

bool hasLoopPlan(const std::shared_ptr<const Graph>& graph, const NamedTensors& inputs)
{
    return std::ranges::any_of(reportPlans(graph, inputs, device("cpu"), {}, false),
                               [](const PlanSection& section) { return section.title.ends_with("every trip of it"); });
}

/// Adds 1 on each of `trips` trips, and nothing reads the check.
std::shared_ptr<const Graph> checkedLoop(int trips)
{
    return parseGraph(fmt::format(R"(graph g(%x: f32[100], %limit: f32[]) {{
        %n, %last = while(0, %x) @steps {{
            cond(%t, %h) {{ return less(%t, {}) }}
            body(%t, %h) {{
                require_range(%h, 0.0, %limit, what="the state") @check
                return add(%t, 1), add(%h, 1.0) }} }}
        return %last }})",
                                  trips),
                      "loop");
}

NamedTensors checkedLoopInputs(double limit)
{
    std::vector<double> start(100);
    start[7] = 0.5;
    return {{"x", floats(start)}, {"limit", Tensor::full(DType::Float32, {}, limit)}};
}

} // namespace

/// A run stops where the model's own framework raises for its operands.
class StopsTest : public QObject {
    Q_OBJECT

    static void addCases()
    {
        QTest::addColumn<QString>("reason");
        const auto add = [](const char* file, const char* reason) { QTest::newRow(file) << reason; };
        add("embedding.pt", "the index is -1, which is out of range (0 ");
        add("gather.pt", "the index is -1, which is out of range (0 ");
        add("index_select.pt", "the index is -1");
        add("scatter.pt", "the index is -1");
        add("index_add.pt", "the index is -1, which is out of range (0 or more), at element [1]");
        add("index_copy.pt", "the index is -1");
        add("bincount.pt", "the number to count is -1");
        add("repeat_interleave.pt", "the number of repeats is -1");
        add("from_the_end.pt", "index 3 is out of range");
        add("class_loss.pt", "the target class is -1, which is out of range (0 to 1), at element [2]");
        add("one_hot.pt2", "the class is 7, which is out of range (0 to 2), at element [1]");
        add("narrow.pt", "the length is 2, which is out of range (0 to 1)");
        add("topk.pt", "k must be between 0 and 3");
        add("unfold.pt", "the size of the window is 4, which is out of range (0 to 3)");
        add("negative_power.pt", "integers cannot be raised to the negative power -1");
        add("probability.pt", "the probability is 1.5, which is out of range (0 to 1), at element [1]");
        add("nan_probability.pt", "the probability is NaN");
        add("randint.pt", "the upper bound is 1, which is out of range (2 or more)");
        add("int_of_nan.pt", "the float to make an int of is NaN");
        add("bernoulli.pt", "the probability is NaN");
        add("multinomial.pt", "the probability is -1, but must be finite and 0 or more");
        add("no_category.pt", "all the probabilities are 0");
        add("loop.pt", "too large");
        add("check.pt2", "u0 <= 4");
        add("assert_async.pt2", "too small");
        add("large_dim.pt2", "the size of axis 0 of x is 5, which is out of range (3 to 4)");
        add("small_dim.pt2", "the size of axis 0 of x is 2, which is out of range (3 to 4)");
        add("derived_dim.pt2", "the size of axis 0 of y is 9, but must be 7, to suit the size of axis 0 of x");
        add("shared_dim.pt2", "the size of axis 0 of y is 4, but must be 3, to suit the size of axis 0 of x");
        add("guard.pt2", "only for sizes where (x.size(0) % 2) == 1, but x.size(0) is 4");
        add("strict_guard.pt2", "but x.size(0) is 3 and y.size(0) is 5");
        add("tf_assert.pb", "assertion failed: too large: [1, 2, 3]");
        add("tf_assert_v1.pb", "assertion failed: too large: [1, 2, 3]");
        add("tf_branch.pb", "too large");
        add("tf_branch_v1.pb", "too large");
        add("tf_loop.pb", "too large: 21");
        add("tf_loop_v1.pb", "too large: 21");
        add("tf_check_numerics.pb", "the root: the tensor holds NaN, at element [0]");
        add("tf_gather.pb", "the index is -1");
        add("tf_gather_nd.pb", "the index is -1");
        add("tf_scatter.pb", "the index is -1");
        add("tf_segments.pb", "the segment is 2, which is out of range (1 or less)");
        add("tf_order.pb", "the segments must be in order, but 0 follows 1");
        add("tf_slice.pb", "the size of the slice is 2");
        add("tf_shape.pb", "the size is 3, which is out of range (2 to 2)");
        add("tf_power.pb", "the exponent of an integer is -1");
    }

    /// ONNX has no solvers, and the checks that shapes alone decide are not written.
    static void addCasesBeyondOnnx()
    {
        const auto add = [](const char* file, const char* reason) { QTest::newRow(file) << reason; };
        add("in_place.pt", "it works in place on f32[1], but its operands broadcast to [3]");
        add("in_place_float.pt", "it works in place on i64[2], which cannot hold a result of float32");
        add("reflection.pt", "the padding is 3, which is out of range (2 or less)");
        add("arange.pt", "the range from 2 to 1 steps away from its end");
        add("negative_arange.pt", "the range from 0 to -1 steps away from its end");
        add("int_of_unknown.pt", "cannot make an integer of NaN");
        add("batch_of_one.pt", "the batches differ");
        add("short_source.pt", "does not have the shape");
        add("large_source.pt", "cannot expand f32[3] to [1]");
        add("one_value.pt2", "more than one value for each channel");
        add("empty_maximum.pt", "is empty, so it has no extreme");
        add("inverse.pt", "the matrix is singular, at element [1]");
        add("solve.pt", "the matrix is singular");
        add("cholesky.pt", "its leading minor of order 2 is not positive definite");
        add("codes.pt", "the matrix is singular");
        add("decomposed.pt2", "the matrix is singular");
        add("tf_inverse.pb", "the matrix is singular");
    }

    static std::shared_ptr<const Graph> savedAndOpened(Project project, const NamedTensors& inputs, const char* name)
    {
        const QTemporaryDir folder;
        const std::string path = folder.filePath(name).toStdString();
        project.inputs = inputs;
        exportProject(project, path);
        return openProject(path).graph;
    }

private slots:
    void stopsWhereTheFrameworkRaises_data()
    {
        addCases();
        addCasesBeyondOnnx();
    }
    void stopsWhereTheFrameworkRaises()
    {
        QFETCH(QString, reason);
        const StoppingCase given(QTest::currentDataTag());
        const auto& graph = given.project.graph;
        QVERIFY(givesFrameworksOutput(graph, given, "cpu"));
        VERIFY_ERROR(Executable(graph, device("cpu")).run(given.bad), reason);
        const std::vector<Finding> findings = diagnosed(graph, given.bad);
        QVERIFY(!findings.empty() && findings.back().node);
        QVERIFY(QString::fromStdString(findings.back().cause).contains(reason));
        const bool isOfMatrix = reason.contains("singular") || reason.contains("definite");
        QCOMPARE(findings.back().kind, isOfMatrix ? Finding::Kind::NonFinite : Finding::Kind::Failure);
        for (const char* name : {"saved.backstep", "saved.bir"})
            VERIFY_ERROR(Executable(savedAndOpened(given.project, {}, name), device("cpu")).run(given.bad), reason);
    }

    void stopsAfterExportToOnnxAndBack_data() { addCases(); }
    void stopsAfterExportToOnnxAndBack()
    {
        QFETCH(QString, reason);
        const StoppingCase given(QTest::currentDataTag());
        const auto graph = savedAndOpened(given.project, given.good, "saved.onnx");
        QVERIFY(givesFrameworksOutput(graph, given, "cpu"));
        VERIFY_ERROR(Executable(graph, device("cpu")).run(given.bad), reason);
    }

    void stopsOnVulkanForTheSameReason()
    {
        for (const char* file : {"embedding.pt", "from_the_end.pt", "probability.pt", "cholesky.pt", "tf_loop.pb"}) {
            const StoppingCase given(file);
            const auto& graph = given.project.graph;
            QVERIFY(givesFrameworksOutput(graph, given, "vulkan"));
            const auto stopOn = [&](const char* where) {
                return errorOf([&] { Executable(graph, device(where)).run(given.bad); });
            };
            QCOMPARE(stopOn("vulkan"), stopOn("cpu"));
            QCOMPARE(diagnosed(graph, given.bad, "vulkan").at(0).cause, diagnosed(graph, given.bad).at(0).cause);
        }
    }

    void aSizeThatWasExportedAsStaticIsRefused()
    {
        const StoppingCase given("static_dim.pt2");
        VERIFY_ERROR(resolveInputs(given.project, {.assignments = {"x=zeros(3)", "y=zeros(9)"}}), "[7]");
    }

    void aConvertedExampleStandsInForNoInput()
    {
        const StoppingCase given("shared_dim.pt2");
        const QTemporaryDir folder;
        const std::string onlyX = folder.filePath("x.npz").toStdString();
        writeArrays(onlyX, {given.good.front()});
        for (const char* name : {"model.backstep", "model.bir", "model.onnx"}) {
            const std::string path = folder.filePath(name).toStdString();
            exportProject(given.project, path);
            const Project converted = openProject(path);
            QVERIFY(resolveInputs(converted, {}).madeUp.empty());
            VERIFY_ERROR(resolveInputs(converted, {.files = {onlyX}}), "there is nothing for the input 'y'");
        }
    }

    void anExportSaysWhichChecksItLeavesOut()
    {
        for (const char* file : {"in_place.pt", "reflection.pt", "arange.pt", "empty_maximum.pt", "batch_of_one.pt"}) {
            const StoppingCase given(file);
            const std::vector<std::string> warnings = exportOnnx(*given.project.graph, given.good).warnings;
            QVERIFY2(warnings.size() == 1 && warnings.front().find("does not stop") != std::string::npos, file);
        }
        const StoppingCase written("embedding.pt");
        QVERIFY(exportOnnx(*written.project.graph, written.good).warnings.empty());
    }

    /// In float16, PyTorch raises for `masked_fill(mask, -1e9)`, and keeps the result of `half += float` in half.
    void halfPrecisionHidesNoOverflow()
    {
        const auto runIn = [](const char* file, const FloatMode& mode) {
            const StoppingCase given(file);
            const ConvertedModel model = convertFloats(given.project.graph, given.good, mode);
            return Executable(model.graph, device("cpu")).run(model.inputs).front().tensor;
        };
        for (const bool isAutocast : {false, true}) {
            VERIFY_ERROR(runIn("large_fill.pt2", {DType::Float16, isAutocast}), "the number to fill in overflows");
            QCOMPARE(runIn("large_fill.pt2", {DType::BFloat16, isAutocast}).dtype(), DType::BFloat16);
        }
        QCOMPARE(runIn("wide_addend.pt2", {DType::Float16, true}).item(), HUGE_VAL);
    }

    void codeThatWasNotImportedIsAnErrorAndNoFinding()
    {
        const StoppingCase given("refused_branch.pt");
        QVERIFY(givesFrameworksOutput(given.project.graph, given, "cpu"));
        VERIFY_ERROR(diagnosed(given.project.graph, given.bad), "not supported");
    }

    void onnxCountsANegativeIndexFromTheEnd()
    {
        Executable last(parseGraph("graph g(%x: f32[3]) { return gather(%x, -1) }"), device("cpu"));
        QCOMPARE(last.run({{"x", floats({1, 2, 3})}}).front().tensor.item(), 3.0);
    }

    void theOriginOfANanComesBeforeTheStopThatItCauses()
    {
        for (const char* file : {"nan_probability.pt", "tf_check_numerics.pb"}) {
            const StoppingCase given(file);
            const std::vector<Finding> findings = diagnosed(given.project.graph, given.bad);
            QCOMPARE(findings.size(), 2U);
            QCOMPARE(findings.front().title, std::string("NaN born in sqrt, forward"));
        }
    }

    void anAssertionKeepsItsLoopPlanAndNamesItsTrip()
    {
        for (const char* file : {"loop.pt", "tf_loop.pb", "tf_loop_v1.pb"}) {
            const StoppingCase given(file);
            QVERIFY2(hasLoopPlan(given.project.graph, given.good), file);
            const Finding stop = diagnosed(given.project.graph, given.bad).at(0);
            QCOMPARE(placeOf(*given.project.graph, stop.position).trips(), Dims{20});
        }
    }

    void aCheckThatNothingReadsStopsEveryKindOfRun_data() { addDeviceRows(); }
    void aCheckThatNothingReadsStopsEveryKindOfRun()
    {
        const QString reason = "the state is 30.5, which is out of range (0 to 30.25), at element [7]";
        Executable loop(checkedLoop(50), rowDevice());
        VERIFY_ERROR(loop.run(checkedLoopInputs(30.25)), reason);
        VERIFY_ERROR(loop.differentiate(checkedLoopInputs(30.25)), "trip 30");
        // The trip after the last would fail.
        QCOMPARE(loop.run(checkedLoopInputs(49.5)).front().tensor.toDoubles().front(), 50.0);
        QCOMPARE(loop.differentiate(checkedLoopInputs(49.5)).gradients.front().tensor.toDoubles().front(), 1.0);
    }

    void aCheckDoesNotWaitForTheDeviceOnEveryTrip()
    {
        const std::int64_t before = device("vulkan")->counters().submits;
        Executable(checkedLoop(400), device("vulkan")).run(checkedLoopInputs(1000));
        QVERIFY(device("vulkan")->counters().submits - before < 20);
    }

    void aCheckInABranchThatIsNotTakenIsSilent()
    {
        const std::shared_ptr<const Graph> graph = parseGraph(R"(graph g(%x: f32[], %from: i64[]) {
            %n, %last = while(0, %x) {
                cond(%t, %h) { return less(%t, 30) }
                body(%t, %h) {
                    if(greater_or_equal(%t, %from)) { then { require_range(%h, 100.0) return } else { return } }
                    return add(%t, 1), add(%h, 1.0) } }
            return %last })");
        const auto runFrom = [&](std::int64_t trip) {
            return Executable(graph, device("cpu")).run({{"x", Tensor::scalar(0.0F)}, {"from", Tensor::scalar(trip)}});
        };
        QCOMPARE(runFrom(30).front().tensor.item(), 30.0);
        VERIFY_ERROR(runFrom(29), "the value is 29, which is out of range (100 or more)");
    }
};

const Registration<StopsTest> stopsTest;

} // namespace backstep::test

#include "StopsTest.moc"
