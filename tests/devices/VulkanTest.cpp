#include "core/base/Files.h"
#include "core/cpu/CpuDevice.h"
#include "gpu/codegen/Program.h"
#include "gpu/vulkan/CommandQueue.h"
#include "gpu/vulkan/MemoryPool.h"
#include "tests/devices/Harness.h"

#include <QProcess>
#include <QScopeGuard>
#include <QTemporaryDir>

namespace backstep::test {
namespace {

Formula sumOf(const Tensor& left, const Tensor& right)
{
    Formula formula = formulaOver({left, right});
    formula.steps.push_back({Primitive::Add, left.dtype(), {0, 1, -1}});
    return formula;
}

/// Until the result goes out of scope.
auto setEnvironment(const char* name, const QByteArray& value)
{
    const QByteArray before = qgetenv(name);
    qputenv(name, value);
    return qScopeGuard([=] { before.isNull() ? qunsetenv(name) : qputenv(name, before); });
}

} // namespace

/// What only the Vulkan device has: staging, batches, pools, caches and drivers.
class VulkanTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { m_device = device("vulkan"); }
    void cleanupTestCase() { m_device.reset(); }

    void synchronizationValidationIsOn()
    {
        std::string messages;
        const gpu::Context context({.onValidationMessage = [&](std::string_view message) { messages += message; }});
        const gpu::Allocation memory(context, 16, gpu::MemoryUse::Tensors);
        const VkCommandPoolCreateInfo poolInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                               .queueFamilyIndex = context.adapter().queueFamily};
        const gpu::Handle<VkCommandPool, vkDestroyCommandPool> pool(context.device(), vkCreateCommandPool, poolInfo,
                                                                    "");
        const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               .commandPool = pool.get(),
                                               .commandBufferCount = 1};
        VkCommandBuffer commands = VK_NULL_HANDLE;
        QCOMPARE(vkAllocateCommandBuffers(context.device(), &info, &commands), VK_SUCCESS);
        const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        vkBeginCommandBuffer(commands, &begin);
        vkCmdFillBuffer(commands, memory.start().buffer, 0, 16, 1);
        QCOMPARE(messages, "");
        vkCmdFillBuffer(commands, memory.start().buffer, 0, 16, 2);
        QVERIFY2(messages.find("SYNC-HAZARD-WRITE-AFTER-WRITE") != std::string::npos, messages.c_str());
    }

    void tensorsComeBackAsTheyWent()
    {
        for (const DType dtype : {DType::Bool, DType::Int32, DType::Float64}) {
            for (const Dims& sizes : {Dims{}, Dims{3, 0}, Dims{5, 7}}) {
                for (const Tensor& tensor : inSeveralLayouts(randomIntegers(dtype, sizes))) {
                    const Tensor uploaded = m_device->upload(tensor);
                    QVERIFY(!uploaded.isOnHost() && uploaded.strides() == tensor.strides());
                    QVERIFY(sameBits(m_device->download(uploaded), tensor));
                }
            }
        }
        // Larger than all staging memory.
        const Tensor large = randomReals(DType::Float64, {2100, 1001});
        const Tensor uploaded = m_device->upload(large);
        QVERIFY(sameBits(m_device->download(uploaded), large));
        const Tensor column = m_device->download(uploaded.selected(1, 7));
        QVERIFY(sameBits(column, large.selected(1, 7)));
        QCOMPARE(column.buffer()->count(), 2100);
    }

    void writeOverwritesTheStart()
    {
        const Tensor target = m_device->upload(tensorOf<float>({1, 2, 3}));
        m_device->write(*target.buffer(), *tensorOf<float>({8, 9}).buffer());
        VERIFY_MATCH(m_device->download(target), tensorOf<float>({8, 9, 3}));
    }

    void manyLaunchesShareASubmitAndOutliveTheirBuffers()
    {
        const DeviceCounters before = m_device->counters();
        Tensor total = m_device->upload(Tensor::scalar<std::int64_t>(0));
        Tensor onHost = Tensor::scalar<std::int64_t>(0);
        const MapKernel add = mapOf(sumOf(total, total));
        for (int trip = 1; trip <= 1000; ++trip) {
            onHost.writable<std::int64_t>()[0] = trip;
            const Tensor next(total.layout(), m_device->allocate(DType::Int64, 1));
            launch(*m_device, add, {total, trip % 2 == 0 ? onHost : m_device->upload(onHost), next});
            total = next;
        }
        QCOMPARE(m_device->download(total).item(), 500500);
        QCOMPARE(m_device->counters().dispatches - before.dispatches, 1000);
        QVERIFY(m_device->counters().submits - before.submits <= 10);
    }

    void hostOperandsMayBeLargeAndStrided()
    {
        for (const std::int64_t count : {3, 5000}) {
            const Tensor values = randomIntegers(DType::Float32, {count});
            const Tensor strided = inSeveralLayouts(values)[2];
            const Tensor result(values.layout(), m_device->allocate(values.dtype(), count));
            launch(*m_device, mapOf(formulaOver({strided})), {strided, result});
            VERIFY_MATCH(m_device->download(result), values);
        }
    }

    void manySummariesNeedFewWaits()
    {
        const Tensor values = m_device->upload(randomReals(DType::Float32, {17000}));
        const std::vector<double> expected = m_device->download(values).toDoubles();
        const std::int64_t submits = m_device->counters().submits;
        for (int index = 0; index < countOf(expected); ++index)
            m_device->summarize(values.selected(0, index));
        QVERIFY(std::ranges::equal(m_device->takeSummaries(), expected, {}, &Summary::min));
        QVERIFY(m_device->counters().submits - submits < 100);
    }

    void shapesAndConstantsAreNotPartOfAShader()
    {
        const auto source = [](const Tensor& input, double constant) {
            Formula formula = formulaOver({input});
            formula.steps.push_back({.primitive = Primitive::Constant, .real = constant});
            formula.steps.push_back({Primitive::Mul, DType::Float32, {0, 1, -1}});
            return gpu::lower(mapOf(formula), Precision::Exact, {}).value_or(gpu::Program{}).passes.at(0).source;
        };
        QCOMPARE(source(Tensor::scalar(1.0F), 0),
                 source(inSeveralLayouts(randomReals(DType::Float32, {2, 3, 4, 5}))[1], 3));
    }

    void whatItCannotDoIsLeftToTheHost()
    {
        Formula exponential = formulaOver({Tensor::scalar(1.0)});
        exponential.steps.push_back({Primitive::Exp, DType::Float64, {0, -1, -1}});
        QVERIFY(!m_device->compile(mapOf(exponential), Precision::Exact));
        const Formula tooLong = formulaOver({Tensor::scalar(1.0F).broadcastTo({1LL << 32})});
        QVERIFY(!m_device->compile(ReduceKernel{Primitive::ReduceSum, tooLong, {0}}, Precision::Exact));
    }

    void blocksDoNotOverlapAndAreReused()
    {
        gpu::MemoryPool pool(std::make_shared<gpu::Context>(VulkanOptions{}));
        const auto take = [&](std::size_t bytes) {
            const std::optional<gpu::MemoryPool::Block> reused = pool.reuse(bytes);
            return reused ? *reused : pool.grow(bytes);
        };
        std::map<VkDeviceAddress, std::pair<std::size_t, gpu::MemoryPool::Block>> blocks;
        for (std::size_t bytes = 0; bytes < 300000; bytes += 1 + bytes / 50) {
            const gpu::MemoryPool::Block block = take(bytes);
            QVERIFY(blocks.try_emplace(block.location().address, bytes, block).second);
            QVERIFY(block.offset + bytes <= block.slab->bytes);
        }
        VkDeviceAddress end = 0;
        for (const auto& [address, held] : blocks) {
            QVERIFY(address >= end && address % 8 == 0);
            end = address + held.first;
            pool.release(held.second);
            QCOMPARE(take(held.first).location().address, address);
            pool.release(held.second);
        }
        pool.freeIdleSlabs();
        QVERIFY(!pool.reuse(100));
    }

    /// Lavapipe's is 128 MiB, which is less than the embedding of a small language model.
    void aTensorMayExceedTheRangeOfAStorageBuffer()
    {
        constexpr std::int64_t count = 40'000'000;
        const Tensor large(Layout::rowMajor(DType::Float32, {count}), m_device->allocate(DType::Float32, count));
        // One element of each million, so that a single operand spans all of it.
        const Tensor spread = large.sliced(0, 999'999, 40, 1'000'000);
        const Tensor values = randomReals(DType::Float32, {40});
        launch(*m_device, MapKernel{formulaOver({values}), {{0, accessTo(spread)}}},
               {m_device->upload(values), spread});
        QVERIFY(sameBits(m_device->download(spread), values));
        QCOMPARE(m_device->download(large.sliced(0, count - 1, 1)).item(), values.at({39}));
    }

    void runningOutOfMemoryIsAnError()
    {
        VERIFY_ERROR(m_device->allocate(DType::Float32, 1LL << 42), "out of memory");
        QCOMPARE(m_device->download(m_device->upload(Tensor::scalar(2.0))).item(), 2);
    }

    void kernelsAndBuffersOutliveTheirDevice()
    {
        std::string messages;
        {
            auto own = createVulkanDevice(createCpuDevice(),
                                          {.onValidationMessage = [&](std::string_view text) { messages += text; }});
            const Tensor value = own->upload(Tensor::scalar(1.0F));
            const auto kernel = own->compile(mapOf(sumOf(value, value)), Precision::Exact);
            VERIFY_ERROR(m_device->download(value), "another device");
            own.reset();
            const std::vector<Binding> bindings(3, {value.buffer().get()});
            for (int trip = 0; trip < 300; ++trip)
                kernel->launch(bindings);
        }
        QCOMPARE(messages, "");
    }

    void theCacheIsUsedUnlessItIsDamaged()
    {
        const QTemporaryDir folder;
        const auto restore = setEnvironment("XDG_CACHE_HOME", folder.path().toLocal8Bit());
        const Tensor one = Tensor::scalar(1.0F);
        const auto addOnNewDevice = [&] {
            return evaluate(*createVulkanDevice(createCpuDevice()), sumOf(one, one), {one, one}).item();
        };
        QCOMPARE(addOnNewDevice(), 2);
        std::map<std::filesystem::path, std::string> files;
        const auto longAgo = std::filesystem::file_time_type::clock::now() - std::chrono::hours(2);
        for (const auto& file :
             std::filesystem::directory_iterator(folder.filePath("backstep/shaders").toStdString())) {
            files[file] = readFile(file);
            std::filesystem::last_write_time(file, longAgo);
        }
        QCOMPARE(files.size(), 2U);

        QCOMPARE(addOnNewDevice(), 2);
        for (const auto& [path, content] : files)
            QVERIFY(std::filesystem::last_write_time(path) < longAgo + std::chrono::hours(1));

        // One file is the SPIR-V and the other the driver's pipeline cache. Each is spoilt at its end, then whole.
        for (const bool keepsStart : {true, false}) {
            for (const auto& [path, content] : files)
                writeFileAtomically(path, content.substr(0, keepsStart ? content.size() - 9 : 0) + "not valid");
            QCOMPARE(addOnNewDevice(), 2);
            for (const auto& [path, content] : files)
                QVERIFY(!readFile(path).ends_with("not valid"));
        }
    }

    void anAdapterIsChosenByIndex()
    {
        const std::vector<VulkanAdapter> adapters = listVulkanAdapters();
        QVERIFY(!adapters.empty());
        QCOMPARE(m_device->name(), "vulkan:0");
        QCOMPARE(m_device->memoryBytes(), adapters.front().memoryBytes);
        VERIFY_ERROR(createVulkanDevice(createCpuDevice(), {.index = 99}), "no device vulkan:99");
    }

    void withNoDriverThereIsNoAdapterAndAdvice()
    {
        const QTemporaryDir empty;
        const auto restore = setEnvironment("VK_DRIVER_FILES", empty.filePath("none.json").toLocal8Bit());
        QVERIFY(listVulkanAdapters().empty());
        VERIFY_ERROR(createVulkanDevice(createCpuDevice()), "mesa-vulkan-drivers");
    }

    void withNoDriverNothingIsPrinted()
    {
        QProcess process;
        process.start(QCoreApplication::applicationFilePath(), {"VulkanTest", "withNoDriverThereIsNoAdapterAndAdvice"});
        QVERIFY(process.waitForFinished());
        QCOMPARE(process.exitCode(), 0);
        QCOMPARE(process.readAllStandardError(), "");
    }

private:
    std::shared_ptr<Device> m_device;
};

const Registration<VulkanTest> vulkanTest;

} // namespace backstep::test

#include "VulkanTest.moc"
