#pragma once

#include "core/cpu/CpuKernel.h"
#include "core/cpu/Loops.h"

namespace backstep::cpu {

/// Interprets a formula a tile at a time, with one loop over the tile for each step.
class Evaluator {
public:
    /// The values of `results` can be read after each tile. Other steps share registers.
    Evaluator(const Formula& formula, ArrayRef<int> results);

    std::int64_t count() const { return m_count; }
    /// Into how many parts the work is worth cutting for other threads. It follows from the sizes and the steps.
    int worthwhileParts() const;

    /// Starts a launch, or a part of one. With `copyInputs`, all inputs are read before anything is written.
    void bind(std::span<const Binding> inputs, Workspace& workspace, bool copyInputs = false);
    /// Offers memory for the next tile of a step, which saves copying it there. May be null.
    void offer(int step, std::byte* memory) { m_steps[static_cast<std::size_t>(step)].offered = memory; }
    void evaluate(Tile tile);
    const std::byte* values(int step) const { return m_steps[static_cast<std::size_t>(step)].values; }

private:
    struct Step {
        Primitive primitive = Primitive::Input;
        /// The same in every tile, so the first serves for all.
        bool isUniform = false;
        int slot = 0;
        /// An unused operand names a valid step too.
        std::array<int, 3> operands{};
        Loop loop = nullptr;
        std::array<std::byte, sizeof(double)> constant{};
        std::byte* offered = nullptr;
        const std::byte* values = nullptr;
    };

    struct Source {
        Walk walk;
        int step = 0;
        /// Negative for a constant.
        int input = -1;
    };

    void addStep(const Formula& formula, const ScalarOp& op);
    void assignRegisters(const Formula& formula, ArrayRef<int> results);
    void load(const Source& source, Tile tile, bool mayBorrow);

    std::int64_t m_count;
    /// Of an element, in additions.
    std::int64_t m_cost = 0;
    std::vector<Step> m_steps;
    std::vector<Source> m_sources;
    int m_registerCount = 0;
    bool m_needsPadding = false;

    std::span<const Binding> m_inputs;
    Register* m_registers = nullptr;
    bool m_copyInputs = false;
    bool m_hasUniforms = false;
};

} // namespace backstep::cpu
