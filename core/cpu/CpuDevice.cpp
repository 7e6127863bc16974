#include "core/cpu/CpuDevice.h"

#include "core/base/UsableMemory.h"
#include "core/cpu/CpuKernel.h"
#include "core/cpu/Loops.h"
#include "core/cpu/Summarize.h"

#include <malloc.h>

namespace backstep {
namespace {

/// Does each launch at once, on the caller's thread, so there is never anything to wait for.
class CpuDevice : public Device, public std::enable_shared_from_this<CpuDevice> {
public:
    explicit CpuDevice(int threads) : m_workers(threads) {}

    std::string name() const override { return "cpu"; }
    std::size_t memoryBytes() const override { return usableMemory(); }
    Device& host() override { return *this; }

    std::shared_ptr<Buffer> allocate(DType dtype, std::int64_t count) override { return allocateOnHost(dtype, count); }
    Tensor upload(const Tensor& tensor) override { return tensor; }
    Tensor download(const Tensor& tensor) override { return tensor; }
    void write(Buffer& target, const Buffer& source) override
    {
        std::copy_n(source.hostData(), source.bytes(), target.hostData());
    }

    /// Every kernel here is exact.
    std::unique_ptr<CompiledKernel> compile(const Kernel& kernel, Precision /*precision*/) override
    {
        return cpu::compileAny(context(), kernel);
    }
    std::unique_ptr<CompiledLoop> compileLoop(const LoopKernel& loop) override
    {
        return cpu::compileLoop(context(), loop);
    }

    void summarize(const Tensor& tensor) override { m_summaries.push_back(cpu::summaryOf(tensor)); }
    std::vector<Summary> takeSummaries() override { return std::exchange(m_summaries, {}); }

    void checkFaults() override {}
    void finish() override {}

private:
    cpu::Context context() { return {{shared_from_this(), &m_workers}, &counters()}; }

    cpu::Workers m_workers;
    std::vector<Summary> m_summaries;
};

} // namespace

std::unique_ptr<cpu::CpuKernel> cpu::compileAny(const Context& context, const Kernel& kernel)
{
    return std::visit([&](const auto& kind) { return compileKernel(context, kind); }, kernel);
}

std::shared_ptr<Device> createCpuDevice(int threads)
{
    // By default large blocks go back to the system when freed, and the next trip pays a fault for every page.
    constexpr int largestReusedBlock = 32 << 20;
    constexpr int mostSpareBytes = 256 << 20;
    mallopt(M_MMAP_THRESHOLD, largestReusedBlock);
    mallopt(M_TRIM_THRESHOLD, mostSpareBytes);

    constexpr int mostThreads = 16;
    const int wanted = threads > 0 ? threads : static_cast<int>(std::thread::hardware_concurrency());
    return std::make_shared<CpuDevice>(std::clamp(wanted, 1, mostThreads));
}

std::string describeCpu()
{
    return cpu::vectorInstructions();
}

} // namespace backstep
