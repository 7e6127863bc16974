#include "tests/engine/ThreadCluster.h"

#include "core/tensor/Tensor.h"

#include <algorithm>
#include <barrier>
#include <stdexcept>
#include <thread>

namespace backstep::test {
namespace {

class ThreadRank : public Cluster {
public:
    ThreadRank(int rank, std::vector<std::vector<std::byte>>& posted, std::barrier<>& barrier)
        : m_rank(rank), m_posted(posted), m_barrier(barrier)
    {
    }

    int rank() const override { return m_rank; }
    int size() const override { return countOf(m_posted); }

    void sum(Buffer& numbers) override
    {
        const std::span<std::byte> bytes(numbers.hostData(), numbers.bytes());
        std::vector<double> totals(numbers.count());
        Tensor term = Tensor::uninitialized(numbers.dtype(), {numbers.count()});
        for (const std::vector<std::byte>& posted : exchange(bytes)) {
            std::ranges::copy(posted, term.writableBytes().begin());
            std::ranges::transform(totals, term.toDoubles(), totals.begin(), std::plus());
        }
        const Tensor total = Tensor::fromDoubles(numbers.dtype(), {numbers.count()}, totals);
        std::ranges::copy(total.bytes(), bytes.begin());
    }

    void merge(std::span<std::byte> bytes) override
    {
        for (const std::vector<std::byte>& posted : exchange(bytes))
            std::ranges::transform(bytes, posted, bytes.begin(), std::bit_or());
    }

    void abort(int /*status*/) override { throw std::logic_error("aborted"); }

private:
    std::vector<std::vector<std::byte>> exchange(std::span<const std::byte> own)
    {
        m_posted[m_rank].assign(own.begin(), own.end());
        m_barrier.arrive_and_wait();
        std::vector<std::vector<std::byte>> all = m_posted;
        m_barrier.arrive_and_wait();
        if (std::ranges::any_of(all, [&](const auto& posted) { return posted.size() != own.size(); }))
            throw std::logic_error("the ranks exchange different sizes");
        return all;
    }

    int m_rank;
    std::vector<std::vector<std::byte>>& m_posted;
    std::barrier<>& m_barrier;
};

} // namespace

std::vector<std::string> runRanksOnThreads(int size, const std::function<void(Cluster&)>& rank)
{
    std::vector<std::vector<std::byte>> posted(size);
    std::barrier<> barrier(size);
    std::vector<std::string> errors(size);
    std::vector<std::jthread> threads;
    threads.reserve(size);
    for (int number = 0; number < size; ++number) {
        threads.emplace_back([&, number] {
            ThreadRank cluster(number, posted, barrier);
            try {
                rank(cluster);
            } catch (const std::exception& error) {
                errors[number] = error.what();
            }
            barrier.arrive_and_drop();
        });
    }
    threads.clear();
    return errors;
}

} // namespace backstep::test
