#include "core/cpu/CpuDevice.h"
#include "core/formats/Model.h"
#include "core/formats/arrays/Arrays.h"
#include "core/train/ReplicaGroup.h"
#include "core/train/Trainer.h"
#include "tests/engine/Programs.h"
#include "tests/engine/RandomLoop.h"
#include "tests/engine/ThreadCluster.h"

#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

namespace backstep::test {
namespace {

using Devices = std::vector<std::shared_ptr<Device>>;

Tensor ripples(Dims sizes, double phase)
{
    std::vector<double> values(elementCount(sizes));
    for (std::size_t index = 0; index < values.size(); ++index)
        values[index] = 0.8 * std::sin(phase + 0.37 * static_cast<double>(index * (index + 3)));
    return Tensor::fromDoubles(DType::Float32, std::move(sizes), values);
}

/// A model, and what one step gives it.
struct StepCase {
    std::shared_ptr<const Graph> graph;
    NamedTensors weights;
    NamedTensors batch;
};

struct StepOutcome {
    /// The loss, then the gradients. An absent one is empty.
    std::vector<std::vector<double>> numbers;
    std::string notice;
    double repeatedShare = 0;
};

StepOutcome stepOn(const StepCase& given, Devices devices, Cluster* cluster = nullptr)
{
    RunOptions options{.withRespectTo = std::vector<std::string>()};
    std::ranges::transform(given.weights, std::back_inserter(*options.withRespectTo), &NamedTensor::name);
    const auto replicas = std::make_shared<Replicas>(std::move(devices), cluster);
    ReplicaGroup group(replicas, std::make_shared<const Program>(given.graph, options), options, {});
    const Replica::Result result = group.run(given.weights, given.batch, 7);
    StepOutcome outcome{{{result.loss}}, {}, replicas->tally().repeatedWork / replicas->tally().work};
    for (const Tensor& gradient : result.gradients)
        outcome.numbers.push_back(gradient.defined() ? replicas->device().download(gradient).toDoubles()
                                                     : std::vector<double>());
    outcome.notice = group.describeUnsplitWork(given.weights, given.batch, 7).value_or("");
    return outcome;
}

/// Empty if they agree up to rounding.
std::string disagreement(const StepOutcome& found, const StepOutcome& expected)
{
    for (std::size_t index = 0; index < expected.numbers.size(); ++index) {
        double scale = 0.1;
        for (const double value : expected.numbers[index])
            scale = std::max(scale, std::abs(value));
        const auto agree = [&](double a, double b) { return std::abs(a - b) <= 2e-4 * scale; };
        if (!std::ranges::equal(found.numbers.at(index), expected.numbers[index], agree))
            return fmt::format("result {} is {}, not {}", index, found.numbers[index], expected.numbers[index]);
    }
    return {};
}

/// `body` has the inputs x [n,6,4], labels [n] and tokens [n,6], and %h [n,6,4], %scores [n,4] and %each [n].
StepCase lossCase(const QString& body, std::int64_t rows)
{
    const std::string text = R"(graph g(%x, %labels, %tokens, %w, %v) {
        %h = tanh(matmul(%x, %w))
        %scores = matmul(reduce_mean(%h, [1], keepdims=0), %v)
        %each = reduce_sum(mul(%scores, %scores), [1], keepdims=0)
        )" + QString(body).replace("ROWS", QString::number(rows)).toStdString() +
                             "}";
    Dims labels(rows);
    Dims tokens(rows * 6);
    std::ranges::generate(labels, [next = 0]() mutable { return std::min(3, 1 + next++ % 7); });
    std::ranges::generate(tokens, [next = 0]() mutable { return next++ / 5 % 4; });
    return {parseGraph(text),
            {{"w", ripples({4, 4}, 1)}, {"v", ripples({4, 4}, 2)}},
            {{"x", ripples({rows, 6, 4}, 3)},
             {"labels", Tensor::fromInts(DType::Int64, {rows}, labels)},
             {"tokens", Tensor::fromInts(DType::Int64, {rows, 6}, tokens)}}};
}

const char* const lossInALoop = R"(
    %xs = transpose(%h, perm=[1, 0, 2])
    %n, %last, %total = while(0, mul(%scores, 0.0), 0.0) {
        cond(%t, %state, %sum) { return less(%t, 6) }
        body(%t, %state, %sum) {
            %next = tanh(add(gather(%xs, %t), matmul(%state, %v)))
            return add(%t, 1), %next, add(%sum, reduce_mean(mul(%next, %next), keepdims=0))
        }
    }
    return %total)";

/// `unsplit` is the node that a notice must name, or empty if all must be split.
void addLossRows()
{
    QTest::addColumn<QString>("body");
    QTest::addColumn<QString>("unsplit");
    const auto add = [](const char* name, const char* body, const char* unsplit = "") {
        QTest::newRow(name) << body << unsplit;
    };
    add("one loss for each row", "return %each");
    add("masked mean", "%mask = cast(less(%labels, 3), to=float32)"
                       "return div(reduce_sum(mul(%each, %mask)), reduce_sum(%mask))");
    add("sum over the size", "return div(reduce_sum(%each), cast(gather(shape(%x), 0), to=float32))");
    add("root of a mean", "return sqrt(reduce_mean(%each))");
    add("mean and penalty", "return add(reduce_mean(%each), reduce_sum(mul(%w, %w)))");
    add("weighted and ignored classes",
        "return softmax_cross_entropy_loss(%scores, %labels, [0.5, 1.0, 3.0, 2.0], ignore_index=3)");
    add("loss in a loop", lossInALoop);
    add("loop until the batch settles", R"(
        %n, %last = while(0, %scores) {
            cond(%t, %state) { return greater(reduce_mean(abs(%state), keepdims=0), 0.001) }
            body(%t, %state) { return add(%t, 1), mul(tanh(%state), 0.7) }
        }
        return mul(reduce_sum(%last), 100.0))");
    add("batch merged with time", "return reduce_mean(sin(matmul(reshape(%h, [-1, 4]), %v)))");
    add("time merged with the batch, and dropout", "%flat = reshape(transpose(%h, perm=[1, 0, 2]), [-1, 4])"
                                                   "return reduce_mean(sin(matmul(dropout(%flat, 0.5, true), %v)))");
    add("a system and a sort for each row",
        "%a = add(matmul(swap_axes(%h), %h), f32[4,4]{1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,0,1})"
        "%best, %places = top_k(solve(cholesky(%a), %scores), [2])  return reduce_mean(%best)");
    add("dropout", "return sqrt(reduce_mean(exp(dropout(%h, 0.3, true))))");
    add("static batch size", "return reduce_mean(cos(reshape(%h, [ROWS, 24])))");
    add("batch norm", "%one = [1.0, 1.0, 1.0, 1.0]"
                      "%y = batch_normalization(transpose(%h, perm=[0, 2, 1]), gather(%v, 0), gather(%v, 1), %one, "
                      "%one, training_mode=1) return reduce_mean(exp(%y))");
    add("embedding and attention",
        "%e = add(gather(%v, %tokens), %h)"
        "%a = softmax(matmul(%e, transpose(%e, perm=[0, 2, 1])), axis=-1) return reduce_mean(sin(matmul(%a, %e)))");
    add("convolution and pooling", "%c = conv(reshape(%h, [-1, 1, 6, 4]), reshape(%v, [4, 1, 2, 2]), pads=[1, 1, 0, 0])"
                                   "return reduce_mean(max_pool(%c, kernel_shape=[2, 2], strides=[2, 2]))");
    add("two views joined", "return reduce_mean(exp(matmul(concat(%scores, neg(%scores), axis=0), %w)))");
    add("largest", "%loss = reduce_max(%each) @worst return %loss", "worst");
    add("log-sum-exp", "%loss = reduce_log_sum_exp(%each) @soft return %loss", "soft");
    add("contrastive",
        "%pairs = matmul(%scores, transpose(%scores)) @pairs "
        "return softmax_cross_entropy_loss(%pairs, range(0, ROWS, 1))",
        "pairs");
    add("running sum of the rows", "%sums = cumsum(%each, 0) @running return sin(%sums)", "running");
    add("hardest rows", "%top, %where = top_k(%each, [1]) @hardest return %top", "hardest");
}

/// Graph text that moves, mixes and reduces the axes of x at random, with no regard for which has the rows.
class RandomLoss {
public:
    RandomLoss(std::mt19937& random, Dims sizes) : m_random(random), m_sizes(std::move(sizes)) {}

    std::string text()
    {
        std::string body = "graph g(%x, %w, %v) { %a0 = mul(%x, %w)\n";
        const int count = 2 + below(6);
        for (int index = 0; index < count; ++index)
            body += fmt::format("%a{} = {}\n", index + 1, operationOn(fmt::format("%a{}", index)));
        return body + fmt::format("return sqrt(reduce_mean(exp(sin(mul(%a{}, %v))))) }}", count);
    }

private:
    int below(std::int64_t limit) { return static_cast<int>(m_random() % limit); }

    std::string operationOn(const std::string& a)
    {
        const int axis = below(3);
        const int other = (axis + 1 + below(2)) % 3;
        const std::int64_t size = m_sizes[axis];
        switch (below(12)) {
        case 0:
        case 1: {
            Dims order{0, 1, 2};
            std::swap(order[axis], order[other]);
            std::swap(m_sizes[axis], m_sizes[other]);
            return fmt::format("transpose({}, perm={})", a, order);
        }
        case 2:
            m_sizes[other] *= std::exchange(m_sizes[axis], size % 2 == 0 ? 2 : 1) / (size % 2 == 0 ? 2 : 1);
            return fmt::format("reshape({}, {})", a, m_sizes);
        case 3: {
            const int start = below(size);
            const int step = 1 + below(2);
            m_sizes[axis] = (size - start + step - 1) / step;
            return fmt::format("slice({}, [{}], [{}], [{}], [{}])", a, start, size, axis, step);
        }
        case 4: return fmt::format("add({0}, sin(slice({0}, [-1], [-9999], [{1}], [-1])))", a, axis);
        case 5: m_sizes[axis] *= 2; return fmt::format("concat({0}, cos({0}), axis={1})", a, axis);
        case 6: return fmt::format("mul({0}, cos(reduce_mean({0}, [{1}, {2}])))", a, axis, other);
        case 7: return fmt::format("softmax({}, axis={})", a, axis);
        case 8: return fmt::format("sin(div(cumsum({}, {}), {}.0))", a, axis, size);
        case 9: m_sizes[axis] = 3; return fmt::format("gather({}, [0, {}, 0], axis={})", a, below(size), axis);
        case 10: return fmt::format("mul({0}, random_uniform_like({0}))", a);
        default:
            if (m_sizes[1] > 12)
                return fmt::format("tanh({})", a);
            return fmt::format("tanh(div(matmul({0}, transpose(cos({0}), perm=[0, 2, 1])), {1}.0))", a,
                               std::exchange(m_sizes[2], m_sizes[1]));
        }
    }

    std::mt19937& m_random;
    Dims m_sizes;
};

Trainer::Setup setupOf(std::string_view text, const std::vector<double>& x, Devices devices, Cluster* cluster = nullptr)
{
    return {.project = {parseGraph(text)},
            .state = {{.optimizer = TrainingOptions::Optimizer::Sgd, .batchSize = std::ssize(x), .shuffles = false}},
            .data = {{"x", floats(x)}},
            .devices = std::move(devices),
            .cluster = cluster};
}

} // namespace

class ReplicasTest : public QObject {
    Q_OBJECT

private slots:
    void giveOneReplicasGradients_data() { addLossRows(); }
    void giveOneReplicasGradients()
    {
        QFETCH(const QString, body);
        // Unequal shares, fewer rows than replicas, as many rows as another axis is long, and one row.
        for (const auto& [rows, count] : {std::pair(11, 3), {2, 3}, {4, 2}, {1, 2}}) {
            const StepCase given = lossCase(body, rows);
            const StepOutcome together = stepOn(given, Devices(count, device("cpu")));
            QCOMPARE(disagreement(together, stepOn(given, {device("cpu")})), "");
        }
    }

    void splitAllButWhatTheyName_data() { addLossRows(); }
    void splitAllButWhatTheyName()
    {
        QFETCH(const QString, body);
        QFETCH(const QString, unsplit);
        const StepOutcome outcome = stepOn(lossCase(body, 80), Devices(2, device("cpu")));
        if (unsplit.isEmpty()) {
            QVERIFY2(outcome.notice.empty(), outcome.notice.c_str());
            QCOMPARE_LT(outcome.repeatedShare, 0.15);
        } else {
            QVERIFY2(outcome.notice.starts_with(fmt::format("the node {} (", unsplit.toStdString())),
                     outcome.notice.c_str());
            QCOMPARE_LT(outcome.repeatedShare, 0.7);
        }
    }

    void everyRankGetsOneReplicasGradients_data() { addLossRows(); }
    void everyRankGetsOneReplicasGradients()
    {
        QFETCH(const QString, body);
        for (const int rows : {7, 2}) {
            const StepCase given = lossCase(body, rows);
            std::vector<StepOutcome> outcomes(2);
            const auto rank = [&](Cluster& cluster) {
                outcomes[cluster.rank()] = stepOn(given, {createCpuDevice(1), createCpuDevice(1)}, &cluster);
            };
            QCOMPARE(runRanksOnThreads(2, rank), std::vector<std::string>(2));
            QCOMPARE(disagreement(outcomes[0], stepOn(given, {device("cpu")})), "");
            QCOMPARE(outcomes[1].numbers, outcomes[0].numbers);
        }
    }

    void mayBeOnDifferentKindsOfDevice()
    {
        // Shaders have no sine in float64, so the last one falls back to the host.
        for (const char* body : {lossInALoop, "return reduce_max(dropout(gather(%scores, %tokens), 0.5, true))",
                                 "return reduce_mean(sin(cast(%each, to=float64)))"}) {
            const StepCase given = lossCase(body, 4);
            const StepOutcome alone = stepOn(given, {device("cpu")});
            QCOMPARE(disagreement(stepOn(given, {device("vulkan"), device("cpu")}), alone), "");
            QCOMPARE(disagreement(stepOn(given, {device("cpu"), device("vulkan")}), alone), "");
        }
        const StepCase few = lossCase("return reduce_mean(%each)", 2);
        QCOMPARE(disagreement(stepOn(few, Devices(3, device("vulkan"))), stepOn(few, {device("cpu")})), "");
    }

    void agreeOnRandomLosses()
    {
        std::mt19937 random(14);
        for (int round = 0; round < 300; ++round) {
            const auto size = [&] { return static_cast<std::int64_t>(2 + random() % 5); };
            const Dims sizes{size(), size(), size()};
            const std::string text = RandomLoss(random, sizes).text();
            const StepCase given{parseGraph(text),
                                 {{"w", ripples({sizes[2]}, 1)}, {"v", ripples({1}, 2)}},
                                 {{"x", ripples(sizes, round)}}};
            const std::string problem =
                disagreement(stepOn(given, Devices(size(), device("cpu"))), stepOn(given, {device("cpu")}));
            QVERIFY2(problem.empty(), fmt::format("{}\nof x {} in\n{}", problem, sizes, text).c_str());
        }
    }

    /// The first axis of xs is time, so that those "rows" are as hard to keep apart as any can be.
    void agreeOnRandomLoops()
    {
        std::mt19937 random(15);
        for (int round = 0; round < 40; ++round) {
            const std::string text = randomLoop(random);
            StepCase given{
                parseGraph(text), {{"w", ripples({4, 4}, 2)}, {"b", ripples({4}, 3)}}, {{"x", ripples({2, 4}, 0)}}};
            (round % 2 == 0 ? given.weights : given.batch).push_back({"xs", ripples({24, 2, 4}, 1)});
            const std::string problem =
                disagreement(stepOn(given, Devices(2 + round % 3, device("cpu"))), stepOn(given, {device("cpu")}));
            QVERIFY2(problem.empty(), fmt::format("{} in\n{}", problem, text).c_str());
        }
    }

    void splitExportedModelsAndMatchPyTorch_data()
    {
        QTest::addColumn<QString>("file");
        for (const char* file : {"conv_net/model.onnx", "conv_net/model.pt2", "transformer_block/model.onnx",
                                 "transformer_block/model.pt", "transformer_block/model.pt2"})
            QTest::newRow(file) << file;
    }
    void splitExportedModelsAndMatchPyTorch()
    {
        QFETCH(const QString, file);
        const std::filesystem::path path = BACKSTEP_TEST_DATA "/cases/programs/" + file.toStdString();
        StepCase given{loadModel(path), {}, readArrays(path.parent_path() / "inputs.npz")};
        const NamedTensors recorded = readArrays(path.parent_path() / "expected.npz");
        const std::vector<double> output = findTensor(recorded, "output.0")->toDoubles();
        StepOutcome expected{{{std::reduce(output.begin(), output.end())}}};
        for (const Value* input : given.graph->root()->inputs()) {
            if (const Tensor* gradient = findTensor(recorded, "grad." + input->name());
                gradient && input->isParameter()) {
                given.weights.push_back({input->name(), input->stored()->tensor});
                expected.numbers.push_back(gradient->toDoubles());
            }
        }
        QCOMPARE_GT(given.weights.size(), 2U);
        const StepOutcome outcome = stepOn(given, Devices(2, device("cpu")));
        QCOMPARE(disagreement(outcome, expected), "");
        QVERIFY2(outcome.notice.empty(), outcome.notice.c_str());
        QCOMPARE_LT(outcome.repeatedShare, 0.25);
    }

    /// The shares have the means 1.5, 3.5 and 10, and the batch has 4.
    void buffersGetWhatTheWholeBatchWrites()
    {
        const char* text = R"(graph g(%x: f32[n], param %w = [1.0], frozen param %mean = [2.0],
                                      frozen param %variance = [1.0], frozen param %queue = f32[5]{0}) {
            %y, %nextMean, %nextVariance =
                batch_normalization(reshape(%x, [-1, 1]), %w, [0.0], %mean, %variance, training_mode=1, momentum=0.5)
            update(%mean, %nextMean)
            update(%queue, add(%x, %queue))
            return reduce_mean(exp(%y)) })";
        const auto buffersAfterTwoSteps = [&](Devices devices, Cluster* cluster) {
            Trainer trainer(setupOf(text, {1, 2, 3, 4, 10}, std::move(devices), cluster));
            trainer.step({});
            trainer.step({});
            const NamedTensors weights = trainer.weights();
            return std::vector{findTensor(weights, "mean")->toDoubles(), findTensor(weights, "queue")->toDoubles()};
        };
        const std::vector<std::vector<double>> expected{{3.5}, {2, 4, 6, 8, 20}};
        QCOMPARE(buffersAfterTwoSteps(Devices(3, device("cpu")), nullptr), expected);
        std::vector<std::vector<std::vector<double>>> ofRanks(3);
        const auto rank = [&](Cluster& cluster) {
            ofRanks[cluster.rank()] = buffersAfterTwoSteps({createCpuDevice(1)}, &cluster);
        };
        QCOMPARE(runRanksOnThreads(3, rank), std::vector<std::string>(3));
        QCOMPARE(ofRanks, std::vector(3, expected));
    }

    void aBadStepNamesTheReplicaWhereItBegins()
    {
        const char* text = "graph g(%x: f32[n], param %w = [2.0]) { return log(reduce_mean(sqrt(mul(%x, %w)))) }";
        QCOMPARE(Trainer(setupOf(text, {1, 1, 1, 1, -1, 1}, Devices(3, device("cpu")))).step({}).badReplica, 2);
        // The first share alone would give log(0), but the batch does not.
        const char* shared = "graph g(%x: f32[n], param %w = [2.0]) { return log(reduce_mean(mul(%x, %w))) }";
        QVERIFY(!Trainer(setupOf(shared, {0, 0, 1, 1}, Devices(2, device("cpu")))).step({}).badReplica);
        QCOMPARE(Trainer(setupOf(shared, {1, 1, -3, 0}, Devices(2, device("cpu")))).step({}).badReplica, -1);
    }

    void aFaultInOneRankIsTheSameErrorInAll()
    {
        const char* text = "graph g(%x: f32[n], param %w = [2.0, 3.0]) {"
                           "  %y = gather(%w, cast(%x, to=int64)) @lookup return reduce_mean(%y) }";
        const std::vector<std::string> errors = runRanksOnThreads(3, [&](Cluster& cluster) {
            Trainer(setupOf(text, {0, 1, 5, 1, 0, 0}, {createCpuDevice(1)}, &cluster)).step({});
        });
        QCOMPARE(errors, std::vector(3, errors.front()));
        for (const char* part : {"step 0", "lookup", "index 5", "rank 1"})
            QVERIFY2(errors.front().find(part) != std::string::npos, errors.front().c_str());
    }

    /// The run fetches the operands for the reason, which all ranks must do together.
    void aFailedCheckInOneRankIsExplainedInAll()
    {
        const char* text = "graph g(%x: f32[n], param %w = f32[4,3]{0.5}) {"
                           "  return softmax_cross_entropy_loss(%w, cast(%x, to=int64)) }";
        const auto train = [&](Cluster* cluster) {
            Trainer(setupOf(text, {0, 1, 2, -2}, {createCpuDevice(1)}, cluster)).step({});
        };
        const std::string alone = errorOf([&] { train(nullptr); }).toStdString();
        QVERIFY2(alone.find("-2") != std::string::npos, alone.c_str());
        QCOMPARE(runRanksOnThreads(2, [&](Cluster& cluster) { train(&cluster); }), std::vector(2, alone));
    }

    void ranksWithOtherWeightsOrDataAreRefused()
    {
        const auto errorsWith = [](double weightOfRank1, double rowOfRank1) {
            return runRanksOnThreads(2, [&](Cluster& cluster) {
                const bool isOdd = cluster.rank() == 1;
                const std::string text = fmt::format(
                    "graph g(%x: f32[n], param %w = [{:.1f}]) {{ return mul(%x, %w) }}", isOdd ? weightOfRank1 : 1);
                Trainer(setupOf(text, {1, isOdd ? rowOfRank1 : 1}, {createCpuDevice(1)}, &cluster)).step({});
            });
        };
        QCOMPARE(errorsWith(1, 1), std::vector<std::string>(2));
        for (const std::string& error : errorsWith(2, 1))
            QVERIFY2(error.find("different weights") != std::string::npos, error.c_str());
        for (const std::string& error : errorsWith(1, 2))
            QVERIFY2(error.find("different batches") != std::string::npos, error.c_str());
    }

    void ranksThatComeApartAllStop()
    {
        const std::vector<std::string> errors = runRanksOnThreads(2, [&](Cluster& cluster) {
            const char* text = cluster.rank() == 0
                                   ? "graph g(%x: f32[n], param %w = [2.0]) { return reduce_sum(mul(%x, %w)) }"
                                   : "graph g(%x: f32[n], param %w = [2.0]) { return cumsum(mul(%x, %w), 0) }";
            Trainer(setupOf(text, {1, 2, 3, 4}, {createCpuDevice(1)}, &cluster)).step({});
        });
        for (const std::string& error : errors)
            QVERIFY2(error.starts_with("the ranks no longer make the same step"), error.c_str());
    }
};

const Registration<ReplicasTest> replicasTest;

} // namespace backstep::test

#include "ReplicasTest.moc"
