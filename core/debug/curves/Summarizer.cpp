#include "core/debug/curves/Summarizer.h"

#include <cmath>

namespace backstep {

void Summarizer::add(const Tensor& tensor)
{
    if (isLargeAndWhole(tensor)) {
        const Chunks chunks = m_states.of(tensor);
        addUnknown(tensor, chunks, chunks.root());
        m_roots.push_back(chunks.root());
    } else {
        m_device.summarize(tensor);
        m_queue.emplace_back();
        m_roots.emplace_back();
    }
}

void Summarizer::addUnknown(const Tensor& tensor, const Chunks& chunks, const std::shared_ptr<Chunks::Node>& node)
{
    if (node->summary || node->isQueued)
        return;
    if (node->left) {
        addUnknown(tensor, chunks, node->left);
        addUnknown(tensor, chunks, node->right);
    } else {
        m_device.summarize(chunks.partOf(tensor, node->columns));
    }
    m_queue.push_back(node);
    node->isQueued = true;
}

std::vector<Summary> Summarizer::take()
{
    const std::vector<Summary> read = m_device.takeSummaries();
    std::size_t next = 0;
    std::vector<Summary> ofWholes;
    for (const std::shared_ptr<Chunks::Node>& node : m_queue) {
        if (!node)
            ofWholes.push_back(read.at(next++));
        else if (!node->left)
            node->summary = read.at(next++);
        else
            node->summary = joined(node->left->summary.value_or(Summary()), node->right->summary.value_or(Summary()));
    }
    std::vector<Summary> summaries;
    summaries.reserve(m_roots.size());
    auto whole = ofWholes.begin();
    for (const std::shared_ptr<Chunks::Node>& root : m_roots)
        summaries.push_back(root ? root->summary.value_or(Summary()) : *whole++);
    forget();
    return summaries;
}

void Summarizer::discard()
{
    forget();
    m_device.takeSummaries();
}

void Summarizer::forget()
{
    for (const std::shared_ptr<Chunks::Node>& node : m_queue) {
        if (node)
            node->isQueued = false;
    }
    m_queue.clear();
    m_roots.clear();
}

Summary joined(const Summary& first, const Summary& second)
{
    return {std::hypot(first.norm, second.norm), std::min(first.min, second.min), std::max(first.max, second.max),
            first.nanCount + second.nanCount, first.infCount + second.infCount};
}

} // namespace backstep
