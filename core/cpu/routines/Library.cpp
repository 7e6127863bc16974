// The kernel that hands each entry of a batch to a routine.

#include "core/cpu/CpuKernel.h"
#include "core/cpu/routines/Routines.h"

namespace backstep::cpu {
namespace {

EntryFunction prepareRoutine(const Routine& routine, DType dtype)
{
    switch (routine.kind) {
    case Routine::Kind::Fourier: return prepareFourier(routine, dtype);
    case Routine::Kind::Lu:
    case Routine::Kind::RowOrder:
    case Routine::Kind::TriangularSolve:
    case Routine::Kind::Cholesky:
    case Routine::Kind::MatrixExponential: return prepareElimination(routine, dtype);
    case Routine::Kind::Qr:
    case Routine::Kind::Svd:
    case Routine::Kind::GeneralEigen:
    case Routine::Kind::SymmetricEigen: return prepareDecomposition(routine, dtype);
    case Routine::Kind::Sort: return prepareSort(routine, dtype);
    }
    return {};
}

class LibraryCall : public CpuKernel {
public:
    LibraryCall(Context context, const LibraryKernel& kernel)
        : CpuKernel(std::move(context)),
          m_routine(kernel.routine),
          m_compute(prepareRoutine(*m_routine, kernel.operands.front().dtype)),
          m_entryCount(elementCount(kernel.batch)),
          m_resultBytes(static_cast<std::int64_t>(elementSize(kernel.dtype))),
          m_resultLength(m_routine->resultLength())
    {
        const std::size_t rank = kernel.batch.size();
        for (std::size_t position = 0; position < kernel.operands.size(); ++position) {
            const auto& [dtype, strides] = kernel.operands[position];
            const Dims& sizes = m_routine->operands[position];
            m_operands.push_back({Walk(dtype, kernel.batch, DimsRef(strides).slice(0, rank)),
                                  Walk(dtype, sizes, DimsRef(strides).slice(rank)), elementCount(sizes)});
        }
    }

    void run(std::span<const Binding> bindings, Workers& workers) override
    {
        constexpr std::int64_t elementsWorthSharing = 2048;
        const std::int64_t worthwhile = m_entryCount * m_operands.front().count / elementsWorthSharing;
        const auto parts = static_cast<int>(std::min<std::int64_t>({worthwhile, m_entryCount, workers.count()}));
        m_scratch.resize(workers.count());
        if (parts <= 1) {
            runEntries(bindings, {0, m_entryCount}, m_scratch.front(), &workers);
            return;
        }
        workers.run(parts, [&](int part, int worker) {
            runEntries(bindings, shareOf(m_entryCount, 1, part, parts), m_scratch[worker], nullptr);
        });
    }

private:
    struct Operand {
        Walk batch;
        Walk entry;
        std::int64_t count = 0;
    };

    /// One thread's operands, and its copies of those that are not row-major.
    struct Scratch {
        std::vector<const std::byte*> operands;
        std::vector<std::vector<std::byte>> copies;
    };

    static const std::byte* rowMajor(const Operand& operand, const std::byte* data, std::vector<std::byte>& copy)
    {
        const Tile whole{0, operand.count};
        if (operand.count <= 1 || operand.entry.find(data, whole))
            return data;
        copy.resize(operand.count * operand.entry.elementBytes());
        operand.entry.read(data, whole, copy.data());
        return copy.data();
    }

    void runEntries(std::span<const Binding> bindings, Tile entries, Scratch& scratch, Workers* workers) const
    {
        scratch.operands.resize(m_operands.size());
        scratch.copies.resize(m_operands.size());
        const Binding& result = bindings.back();
        for (std::int64_t entry = entries.start; entry < entries.start + entries.length; ++entry) {
            for (std::size_t position = 0; position < m_operands.size(); ++position) {
                const Operand& operand = m_operands[position];
                const std::byte* data = bytesOf(bindings[position], operand.batch) +
                                        operand.batch.offsetOf(entry) * operand.batch.elementBytes();
                scratch.operands[position] = rowMajor(operand, data, scratch.copies[position]);
            }
            const std::int64_t offset = result.offset + entry * m_resultLength;
            m_compute({scratch.operands, result.buffer->hostData() + offset * m_resultBytes, workers});
        }
    }

    std::shared_ptr<const Routine> m_routine;
    EntryFunction m_compute;
    std::int64_t m_entryCount;
    /// Of one element.
    std::int64_t m_resultBytes;
    std::int64_t m_resultLength;
    std::vector<Operand> m_operands;
    /// By worker.
    std::vector<Scratch> m_scratch;
};

} // namespace

std::unique_ptr<CpuKernel> compileKernel(const Context& context, const LibraryKernel& kernel)
{
    return std::make_unique<LibraryCall>(context, kernel);
}

} // namespace backstep::cpu
