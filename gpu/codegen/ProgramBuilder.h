#pragma once

#include "gpu/codegen/Program.h"

#include <map>

namespace backstep::gpu {

/// How a map hands values from trip to trip in variables of its thread, and not only through memory.
struct Registers {
    /// By input: the variable that holds it. The map itself loads that on a dispatch's first trip.
    std::map<int, std::string> inputs;
    /// By output: variables to set.
    std::multimap<int, std::string> outputs;
};

/// Lowers kernels to passes, one after another. Reductions.cpp, Products.cpp and Routines.cpp hold their share of it.
class ProgramBuilder {
public:
    /// With `soleGroup`, every pass is shaped so that one workgroup of that size can do all its groups in turn.
    ProgramBuilder(const Tuning& tuning, Precision precision, std::optional<std::int64_t> soleGroup = {})
        : m_tuning(tuning), m_precision(precision), m_soleGroup(soleGroup)
    {
    }

    /// The kernel's bindings become the next slots that are not scratch.
    void add(const Kernel& kernel);
    void addMap(const MapKernel& kernel, const Registers& registers = {});
    void addSummary(const Layout& layout);

    /// So far. A loop rearranges them.
    std::vector<Pass>& passes() { return m_passes; }
    const std::vector<Program::Slot>& memory() const { return m_program.memory; }
    bool isPossible() const { return m_isPossible; }
    std::optional<Program> finish();

private:
    using Slots = std::vector<int>;

    /// Where the elements of a reduction or a product go.
    struct Destination {
        int slot = 0;
        std::optional<Stage> epilogue;
    };

    void require(bool condition) { m_isPossible = m_isPossible && condition; }
    std::int64_t plainGroup() const { return m_soleGroup.value_or(smallGroup); }
    std::int64_t threadsAtOnce() const { return m_soleGroup.value_or(m_tuning.threadsAtOnce()); }
    std::int64_t groupsFor(std::int64_t threads, std::int64_t groupSize);

    int bind(DimsRef sizes, DimsRef strides);
    int bindRowMajor(DimsRef sizes) { return bind(sizes, rowMajorStrides(sizes)); }
    int bindIndexed(const Indexing& indexing);
    /// But for input `fed`, which gets no memory.
    Slots bindInputs(const Formula& formula, int fed = -1);
    /// The bindings of a head that follow its inputs.
    Destination bindDestination(DimsRef sizes, const FusedKernel* fused);
    int addScratch(DType dtype, std::int64_t count);

    /// Its epilogue, if any, is called `resultsPerThread` times by a thread.
    void append(Stage stage, std::int64_t groupSize, std::optional<Stage> epilogue = {},
                std::int64_t resultsPerThread = 1);
    /// Gives the stage its spaces and first operands, and the costs of one element. Returns the statements.
    std::string addFormula(Stage& stage, const Formula& formula, const Slots& inputs, DimsRef reducedAxes,
                           const std::map<int, std::string>& variables = {});
    /// Binds the outputs, and returns the statements that store them.
    std::string addOutputs(Stage& stage, const MapKernel& kernel, const Registers& registers = {});
    Stage indexingStage(std::string_view shader, const Indexing& indexing);

    void addGather(const GatherKernel& kernel);
    void addScatter(const ScatterKernel& kernel);
    void addScan(const ScanKernel& kernel, int source, int result);
    void addRoutine(const LibraryKernel& kernel);

    void addHead(const ReduceKernel& kernel, const FusedKernel* fused);
    void addReduction(const ReduceKernel& kernel, const Slots& inputs, Destination destination);
    /// Of a row-major [chunks, outputs] tensor, over its chunks.
    void addJoin(Primitive reduction, DType dtype, const Dims& sizes, int partials, Destination destination);

    void addHead(const MatMulKernel& kernel, const FusedKernel* fused);
    void addTiledProduct(const MatMulKernel& kernel, const Slots& inputs, Destination destination);

    Tuning m_tuning;
    Precision m_precision;
    std::optional<std::int64_t> m_soleGroup;
    Program m_program;
    std::vector<Pass> m_passes;
    bool m_isPossible = true;
};

/// Splits sizes or strides into those of the kept axes and those of the reduced ones.
std::pair<Dims, Dims> splitAxes(DimsRef values, DimsRef reducedAxes);

} // namespace backstep::gpu
