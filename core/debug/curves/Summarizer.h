#pragma once

#include "core/jit/Device.h"
#include "core/tensor/Chunks.h"

namespace backstep {

/// As `Device::summarize`, whose queue it uses, but it reads a large tensor only once, and after a write in place only
/// the chunks that have changed.
class Summarizer {
public:
    explicit Summarizer(Device& device) : m_device(device) {}
    Summarizer(const Summarizer&) = delete;
    Summarizer& operator=(const Summarizer&) = delete;
    ~Summarizer() { forget(); }

    void add(const Tensor& tensor);
    /// In order, for one wait.
    std::vector<Summary> take();
    /// Empties the queue, and remembers nothing of it.
    void discard();

private:
    void addUnknown(const Tensor& tensor, const Chunks& chunks, const std::shared_ptr<Chunks::Node>& node);
    void forget();

    Device& m_device;
    BufferStates m_states;
    /// For each tensor its root, or null if it has none.
    std::vector<std::shared_ptr<Chunks::Node>> m_roots;
    /// What awaits a summary, children before their parent. Null stands for a whole tensor.
    std::vector<std::shared_ptr<Chunks::Node>> m_queue;
};

/// The summary of the elements of both.
Summary joined(const Summary& first, const Summary& second);

} // namespace backstep
