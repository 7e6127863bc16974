#include "gpu/SummaryQueue.h"

#include <bit>
#include <cmath>

namespace backstep::gpu {
namespace {

constexpr std::int64_t recordCapacity = 4 * maxSummaryRecords;
constexpr std::size_t keptSummaryPrograms = 64;

Summary joinRecords(std::span<const SummaryRecord> records, DType dtype)
{
    const auto real = [&](std::uint64_t bits) {
        return dtype == DType::Float64 ? std::bit_cast<double>(bits)
                                       : double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
    };
    const std::int64_t exponent = std::ranges::max(records, {}, &SummaryRecord::exponent).exponent;
    Summary summary;
    double squares = 0;
    for (const SummaryRecord& record : records) {
        squares += std::ldexp(real(record.squares), static_cast<int>(2 * (record.exponent - exponent)));
        summary.min = std::min(summary.min, real(record.min));
        summary.max = std::max(summary.max, real(record.max));
        summary.nanCount += record.nanCount;
        summary.infCount += record.infCount;
    }
    summary.norm = std::ldexp(std::sqrt(squares), static_cast<int>(exponent));
    return summary;
}

} // namespace

bool SummaryQueue::tryAdd(const Tensor& tensor)
{
    if (tensor.count() == 0) {
        add({});
        return true;
    }
    const std::optional<LoadedProgram>& loaded = programFor(tensor.layout());
    if (!loaded)
        return false;
    if (!m_records)
        m_records = m_launcher.allocate(DType::Int64, recordCapacity * wordsPerRecord);
    const std::int64_t recordCount = loaded->program.passes.front().groups;
    if (m_recordCount + recordCount > recordCapacity)
        readPending();

    const std::array bindings{Binding{tensor.buffer().get(), tensor.offset()},
                              Binding{m_records.get(), m_recordCount * wordsPerRecord}};
    m_launcher.launch(*loaded, bindings);
    m_recordCount += recordCount;
    m_pending.push_back({m_summaries.size(), tensor.dtype(), recordCount});
    m_summaries.emplace_back();
    return true;
}

std::vector<Summary> SummaryQueue::take()
{
    readPending();
    return std::exchange(m_summaries, {});
}

const std::optional<LoadedProgram>& SummaryQueue::programFor(const Layout& layout)
{
    for (const auto& [known, program] : m_programs) {
        if (known == layout)
            return program;
    }
    if (m_programs.size() == keptSummaryPrograms)
        m_programs.clear();
    return m_programs.emplace_back(layout, m_launcher.load(lowerSummary(layout))).second;
}

void SummaryQueue::readPending()
{
    if (m_pending.empty())
        return;
    std::vector<SummaryRecord> records(m_recordCount);
    m_launcher.read(*m_records, 0, std::as_writable_bytes(std::span(records)));
    std::span<const SummaryRecord> rest = records;
    for (const Pending& pending : m_pending) {
        m_summaries[pending.position] = joinRecords(rest.first(pending.recordCount), pending.dtype);
        rest = rest.subspan(pending.recordCount);
    }
    m_pending.clear();
    m_recordCount = 0;
}

} // namespace backstep::gpu
