#pragma once

#include "gpu/Launcher.h"

namespace backstep::gpu {

/// Summaries that are computed on the device, and read back many at a time.
class SummaryQueue {
public:
    explicit SummaryQueue(Launcher& launcher) : m_launcher(launcher) {}

    /// Of a tensor on the device. False where the device cannot do it.
    bool tryAdd(const Tensor& tensor);
    /// One that is known already.
    void add(const Summary& summary) { m_summaries.push_back(summary); }
    std::vector<Summary> take();

private:
    struct Pending {
        std::size_t position = 0;
        DType dtype = DType::Float32;
        std::int64_t recordCount = 0;
    };

    const std::optional<LoadedProgram>& programFor(const Layout& layout);
    void readPending();

    Launcher& m_launcher;
    /// Of recent layouts, as a loop asks for the same few on every trip.
    std::vector<std::pair<Layout, std::optional<LoadedProgram>>> m_programs;
    std::shared_ptr<Buffer> m_records;
    std::int64_t m_recordCount = 0;
    std::vector<Pending> m_pending;
    std::vector<Summary> m_summaries;
};

} // namespace backstep::gpu
