#include "core/cpu/CpuDevice.h"

#include "core/cpu/CpuKernel.h"
#include "core/cpu/Loops.h"
#include "core/cpu/Summarize.h"

#include <unistd.h>

namespace backstep {
namespace {

/// Does each launch at once, on the caller's thread, so there is never anything to wait for.
class CpuDevice : public Device, public std::enable_shared_from_this<CpuDevice> {
public:
    std::string name() const override { return "cpu"; }
    std::size_t memoryBytes() const override
    {
        return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    }
    Device& host() override { return *this; }

    std::shared_ptr<Buffer> allocate(DType dtype, std::int64_t count) override { return allocateOnHost(dtype, count); }
    Tensor upload(const Tensor& tensor) override { return tensor; }
    Tensor download(const Tensor& tensor) override { return tensor; }
    void write(Buffer& target, const Buffer& source) override
    {
        std::copy_n(source.hostData(), source.bytes(), target.hostData());
    }

    std::unique_ptr<CompiledKernel> compile(const Kernel& kernel, Precision precision) override
    {
        const cpu::Context context{{shared_from_this(), &m_workspace}, &counters()};
        return std::visit(
            Overloaded{[&](const MatMulKernel& product) { return cpu::compileKernel(context, product, precision); },
                       [](const FusedKernel&) { return std::unique_ptr<CompiledKernel>(); },
                       [&](const auto& other) { return cpu::compileKernel(context, other); }},
            kernel);
    }

    void summarize(const Tensor& tensor) override { m_summaries.push_back(cpu::summaryOf(tensor)); }
    std::vector<Summary> takeSummaries() override { return std::exchange(m_summaries, {}); }

    void checkFaults() override {}
    void finish() override {}

private:
    cpu::Workspace m_workspace;
    std::vector<Summary> m_summaries;
};

} // namespace

std::shared_ptr<Device> createCpuDevice()
{
    return std::make_shared<CpuDevice>();
}

std::string describeCpu()
{
    return cpu::vectorInstructions();
}

} // namespace backstep
