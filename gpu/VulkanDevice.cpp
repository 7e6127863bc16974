#include "gpu/VulkanDevice.h"

#include "gpu/DriverCheck.h"
#include "gpu/SummaryQueue.h"

#include <fmt/core.h>

namespace backstep {
namespace gpu {
namespace {

/// A view with gaps is packed on the device first, if that saves reading at least this much.
constexpr std::size_t gapBytesWorthPacking = std::size_t{64} << 10U;

class VulkanKernel : public CompiledKernel {
public:
    VulkanKernel(std::shared_ptr<Launcher> launcher, LoadedProgram program)
        : m_launcher(std::move(launcher)), m_program(std::move(program))
    {
    }

    void launch(std::span<const Binding> bindings) override { m_launcher->launch(m_program, bindings); }

private:
    std::shared_ptr<Launcher> m_launcher;
    LoadedProgram m_program;
};

class VulkanLoop : public CompiledLoop {
public:
    VulkanLoop(std::shared_ptr<Launcher> launcher, LoadedProgram body, LoopSchedule schedule)
        : m_launcher(std::move(launcher)), m_body(std::move(body)), m_schedule(std::move(schedule))
    {
    }

    std::int64_t launch(std::span<const Binding> bindings, std::int64_t trips) override
    {
        return m_launcher->launchLoop(m_body, m_schedule, bindings, trips);
    }

private:
    std::shared_ptr<Launcher> m_launcher;
    LoadedProgram m_body;
    LoopSchedule m_schedule;
};

class VulkanDevice : public Device, public std::enable_shared_from_this<VulkanDevice> {
public:
    VulkanDevice(std::shared_ptr<Device> host, const VulkanOptions& options)
        : m_host(std::move(host)), m_launcher(options, counters()), m_summaries(m_launcher)
    {
    }

    const VulkanAdapter& description() const { return m_launcher.adapter().description; }

    std::string name() const override { return fmt::format("vulkan:{}", description().index); }
    std::size_t memoryBytes() const override { return description().memoryBytes; }
    Device& host() override { return *m_host; }

    std::shared_ptr<Buffer> allocate(DType dtype, std::int64_t count) override
    {
        return m_launcher.allocate(dtype, count);
    }

    Tensor upload(const Tensor& tensor) override
    {
        if (!tensor.isOnHost())
            return tensor;
        if (isComplex(tensor.dtype()))
            return upload(tensor.asPairs()).asComplex();
        const Reach reach = Reach::of(tensor.sizes(), tensor.strides());
        const std::int64_t first = tensor.offset() + reach.first;
        if (!tensor.buffer()->isLoaded())
            return {tensor.sharedLayout(), std::make_shared<PendingUpload>(tensor.buffer(), first, reach.count),
                    -reach.first};
        return {tensor.sharedLayout(), m_launcher.upload(*tensor.buffer(), first, reach.count), -reach.first};
    }

    Tensor download(const Tensor& tensor) override
    {
        if (!tensor.hasData() || tensor.isOnHost())
            return tensor;
        if (isComplex(tensor.dtype()))
            return download(tensor.asPairs()).asComplex();
        const Tensor source = packedIfSparse(tensor);
        const Reach reach = Reach::of(source.sizes(), source.strides());
        std::shared_ptr<Buffer> copy = allocateOnHost(source.dtype(), reach.count);
        m_launcher.read(*source.buffer(), source.offset() + reach.first, {copy->hostData(), copy->bytes()});
        return {source.sharedLayout(), std::move(copy), -reach.first};
    }

    void write(Buffer& target, const Buffer& source) override
    {
        assert(source.bytes() <= target.bytes());
        m_launcher.write(target, 0, {source.hostData(), source.bytes()});
    }

    std::unique_ptr<CompiledKernel> compile(const Kernel& kernel, Precision precision) override
    {
        std::optional<LoadedProgram> program = m_launcher.load(lower(kernel, precision, m_launcher.tuning()));
        return program ? std::make_unique<VulkanKernel>(sharedLauncher(), std::move(*program)) : nullptr;
    }

    std::unique_ptr<CompiledLoop> compileLoop(const LoopKernel& loop) override
    {
        std::optional<LoopProgram> lowered = lowerLoop(loop, m_launcher.tuning());
        std::optional<LoadedProgram> body = lowered ? m_launcher.load(std::move(lowered->body)) : std::nullopt;
        if (!body)
            return nullptr;
        return std::make_unique<VulkanLoop>(sharedLauncher(), std::move(*body), std::move(lowered->schedule));
    }

    void summarize(const Tensor& tensor) override
    {
        if (!tensor.isOnHost() && !isComplex(tensor.dtype())) {
            if (m_summaries.tryAdd(tensor))
                return;
            ++counters().cpuFallbacks;
        }
        m_host->summarize(download(tensor));
        m_summaries.add(m_host->takeSummaries().back());
    }

    std::vector<Summary> takeSummaries() override { return m_summaries.take(); }
    void checkFaults() override { m_launcher.checkFaults(); }
    void finish() override { m_launcher.finish(); }

private:
    /// Keeps the whole device alive.
    std::shared_ptr<Launcher> sharedLauncher() { return {shared_from_this(), &m_launcher}; }

    Tensor packedIfSparse(const Tensor& tensor)
    {
        const std::int64_t gaps = Reach::of(tensor.sizes(), tensor.strides()).count - tensor.count();
        if (gaps <= tensor.count() || gaps * elementSize(tensor.dtype()) < gapBytesWorthPacking)
            return tensor;
        // Every adapter can move 64 bits as an integer.
        const DType moved = tensor.dtype() == DType::Float64 ? DType::Int64 : heldAs(tensor.dtype());
        const Layout packed = Layout::rowMajor(tensor.dtype(), tensor.sizes().vec());
        const MapKernel copy{
            {packed.sizes, {{moved, tensor.strides().vec()}}, {{Primitive::Input, moved, {0, -1, -1}}}},
            {{0, {moved, packed.strides}}}};
        const std::optional<LoadedProgram> program =
            m_launcher.load(lower(copy, Precision::Exact, m_launcher.tuning()));
        if (!program)
            return tensor;
        Tensor result(packed, allocate(tensor.dtype(), tensor.count()));
        const std::array bindings{Binding{tensor.buffer().get(), tensor.offset()}, Binding{result.buffer().get()}};
        m_launcher.launch(*program, bindings);
        return result;
    }

    std::shared_ptr<Device> m_host;
    Launcher m_launcher;
    SummaryQueue m_summaries;
};

} // namespace
} // namespace gpu

std::vector<VulkanAdapter> listVulkanAdapters()
{
    std::vector<VulkanAdapter> descriptions;
    for (const gpu::Adapter& adapter : gpu::Instance().adapters())
        descriptions.push_back(adapter.description);
    return descriptions;
}

std::shared_ptr<Device> createVulkanDevice(std::shared_ptr<Device> host, const VulkanOptions& options)
{
    return std::make_shared<gpu::VulkanDevice>(std::move(host), options);
}

std::shared_ptr<Device> createCheckedVulkanDevice(std::shared_ptr<Device> host, const VulkanOptions& options)
{
    auto device = std::make_shared<gpu::VulkanDevice>(std::move(host), options);
    gpu::requireSoundDriver(*device, device->description().name + ", " + device->description().driver);
    return device;
}

} // namespace backstep
