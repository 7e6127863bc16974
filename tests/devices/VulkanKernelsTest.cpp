#include "gpu/codegen/Program.h"
#include "gpu/vulkan/Hazards.h"
#include "tests/devices/Harness.h"
#include "tests/devices/SeparateKernels.h"

namespace backstep::test {
namespace {

Tensor transposedCopy(const Tensor& matrix)
{
    return matrix.permuted({1, 0}).contiguous().permuted({1, 0});
}

MatMulKernel productOf(const Tensor& left, const Tensor& right)
{
    return {{}, left.sizes()[0], right.sizes()[1], left.sizes()[1], accessTo(left), accessTo(right)};
}

/// Adds the head's result to `total` in place.
FusedKernel accumulating(std::variant<ReduceKernel, MatMulKernel> head, const Tensor& total)
{
    Formula formula = formulaOver({total, total.contiguous()});
    formula.steps.push_back({Primitive::Add, total.dtype(), {0, 1, -1}});
    return {std::move(head), {formula, {{2, accessTo(total)}}}, 1};
}

struct FastRun {
    QString differences;
    std::int64_t dispatches = 0;
};

/// Runs a kernel on Vulkan and as separate kernels on the CPU, which overwrites the tensors.
FastRun runFast(const Kernel& kernel, const std::vector<Tensor>& tensors)
{
    Device& vulkan = *device("vulkan");
    std::map<Buffer*, Tensor> uploaded;
    std::vector<Binding> there;
    std::vector<Binding> here;
    for (const Tensor& tensor : tensors) {
        Buffer* buffer = tensor.buffer().get();
        if (!uploaded.contains(buffer))
            uploaded[buffer] = vulkan.upload({Layout::rowMajor(tensor.dtype(), {buffer->count()}), tensor.buffer()});
        there.push_back({uploaded[buffer].buffer().get(), tensor.offset()});
        here.push_back({buffer, tensor.offset()});
    }
    const std::int64_t before = vulkan.counters().dispatches;
    vulkan.compile(kernel, Precision::Fast)->launch(there);
    FastRun run{.dispatches = vulkan.counters().dispatches - before};
    SeparateKernels(kernel).launch(here);
    for (const Tensor& tensor : std::span(tensors).last(writtenCount(kernel))) {
        const Tensor& whole = uploaded[tensor.buffer().get()];
        run.differences += differences(vulkan.download(whole), {whole.layout(), tensor.buffer()});
    }
    return run;
}

} // namespace

/// The ways of running a kernel that only Vulkan has. Small integers make every order of a sum exact.
class VulkanKernelsTest : public QObject {
    Q_OBJECT

private slots:
    void aReductionAndItsEpilogueShareADispatch()
    {
        const std::vector<std::tuple<Dims, Dims, Dims, int>> cases{{{256, 256}, {0}, {16, 16}, 1},
                                                                   {{256, 256}, {1}, {256}, 1},
                                                                   {{32, 128}, {0, 1}, {}, 1},
                                                                   {{3000, 37}, {0}, {37}, 2},
                                                                   {{70001}, {0}, {1}, 2}};
        for (const auto& [sizes, axes, tailSizes, dispatches] : cases) {
            const Tensor input = randomIntegers(DType::Float32, sizes);
            const Tensor total = inSeveralLayouts(randomIntegers(DType::Float32, tailSizes))[2];
            const ReduceKernel head{Primitive::ReduceSum, formulaOver({input}), axes};
            const FastRun run =
                runFast(accumulating(head, total), {input, total, Tensor::full(DType::Float32, tailSizes, 9), total});
            QCOMPARE(run.differences, "");
            QCOMPARE(run.dispatches, dispatches);
        }
    }

    void aProductAndItsEpilogueShareADispatch()
    {
        // m, k, n. A single row, each tile, and a long k that is split or goes in two passes.
        const std::vector<std::pair<Dims, int>> cases{{{1, 64, 64}, 1},    {{33, 50, 70}, 1},   {{33, 150, 70}, 1},
                                                      {{120, 17, 250}, 1}, {{250, 17, 500}, 1}, {{20, 5000, 9}, 2},
                                                      {{8, 2050, 2100}, 2}};
        for (const auto& [shape, dispatches] : cases) {
            const Tensor left = randomIntegers(DType::Float32, {shape[0], shape[1]});
            const Tensor right = randomIntegers(DType::Float32, {shape[1], 1}).broadcastTo({shape[1], shape[2]});
            const Tensor total = transposedCopy(randomIntegers(DType::Float32, {shape[0], shape[2]}));
            const Tensor result = Tensor::full(DType::Float32, total.sizes().vec(), 9);
            const FastRun run =
                runFast(accumulating(productOf(left, right), total), {left, right, total, result, total});
            QCOMPARE(run.differences, "");
            QCOMPARE(run.dispatches, dispatches);
        }
    }

    void everyTileTakesTransposedOperands()
    {
        // The last is the deepest that one group of the largest tile goes.
        for (const Dims& shape : std::vector<Dims>{{120, 35, 250}, {250, 35, 500}, {64, 1100, 64}, {256, 2048, 512}}) {
            const Tensor left = randomIntegers(DType::Float32, {shape[0], shape[1]});
            const Tensor right = randomIntegers(DType::Float32, {shape[1], shape[2]});
            const Tensor result = Tensor::uninitialized(DType::Float32, {shape[0], shape[2]});
            QCOMPARE(runFast(productOf(transposedCopy(left), right), {transposedCopy(left), right, result}).differences,
                     "");
            if (shape[1] < 2048)
                QCOMPARE(
                    runFast(productOf(left, transposedCopy(right)), {left, transposedCopy(right), result}).differences,
                    "");
        }
    }

    void tilesFollowTheDevice()
    {
        const MatMulKernel kernel{{}, 512, 512, 512, {DType::Float32, {512, 1}}, {DType::Float32, {512, 1}}};
        const auto groups = [&](const gpu::Tuning& tuning) {
            return gpu::lower(kernel, Precision::Fast, tuning).value_or(gpu::Program{}).passes.at(0).groups;
        };
        QCOMPARE(groups({.largeGroup = 256, .sharedBytes = 32768, .cores = 16}), 4 * 4);
        QCOMPARE(groups({.largeGroup = 256, .sharedBytes = 32768, .cores = 64}), 8 * 8);
        QCOMPARE(groups({.largeGroup = 256, .sharedBytes = 16384, .cores = 16}), 8 * 8);
        QCOMPARE(groups({.largeGroup = 128, .sharedBytes = 32768, .cores = 16}), 16 * 16);
    }

    void rowsAreScatteredInOrder()
    {
        const Dims sizes{300, 40};
        const Tensor index = randomIntegers(DType::Int64, {300, 1}, -50, 49).broadcastTo(sizes);
        const Tensor values = randomReals(DType::Float32, sizes);
        for (const Combine combine : {Combine::Add, Combine::Replace}) {
            const Tensor target = randomReals(DType::Float32, {50, 40});
            const ScatterKernel kernel{{sizes, 0, 50, accessTo(target), accessTo(index)}, accessTo(values), combine};
            QCOMPARE(runFast(kernel, {index, values, target}).differences, "");
        }
    }

    /// Neither lavapipe nor the validation layers would show a missing barrier between shaders.
    void onlyCommandsThatShareWrittenMemoryWait()
    {
        gpu::Hazards hazards;
        const auto waits = [&](const std::vector<gpu::Touch>& touches) { return hazards.needBarrierBefore(touches); };
        QVERIFY(!waits({{0, 8, false}, {8, 8, true}}));
        QVERIFY(!waits({{0, 8, false}, {16, 8, true}, {12, 0, true}}));
        QVERIFY(waits({{15, 1, false}, {100, 8, true}}));
        QVERIFY(!waits({{16, 8, false}}));
        QVERIFY(waits({{23, 4, true}}));
        QVERIFY(waits({{20, 4, true}}));
        QVERIFY(!waits(std::vector(500, gpu::Touch{40, 4, true})));
        QVERIFY(!waits({}));
        QVERIFY(waits({{40, 1, false}}));
    }
};

const Registration<VulkanKernelsTest> vulkanKernelsTest;

} // namespace backstep::test

#include "VulkanKernelsTest.moc"
