#pragma once

#include "core/jit/JitFunction.h"
#include "core/runtime/machine/Position.h"
#include "core/runtime/program/Segment.h"

namespace backstep {

class StretchPlan;
class Stretches;

/// What all runs of a program on a device share: the plans, and the literals as the device holds them.
class Engine {
public:
    enum class Mode : std::uint8_t {
        Forward,  ///< Keeps nothing.
        Gradient, ///< Keeps what the backward pass reads.
        Debug,    ///< Keeps what there is to see.
    };

    Engine(std::shared_ptr<const Program> program, std::shared_ptr<Device> device, RunOptions options, Mode mode,
           Precision precision);
    Engine(Engine&& other) noexcept;
    ~Engine();

    const Program& program() const { return *m_program; }
    Device& device() const { return *m_device; }
    const RunOptions& options() const { return m_options; }
    /// For the runs that follow. No plan depends on it.
    void setSeed(std::uint64_t seed) { m_options.seed = seed; }
    Precision precision() const { return m_precision; }
    bool differentiates() const { return m_mode != Mode::Forward; }
    bool isDebugging() const { return m_mode == Mode::Debug; }

    /// Where a run holds a host tensor that it is given: indices and flags stay, the rest goes to the device.
    Tensor place(const Tensor& tensor) const;
    /// For each input of the root block, what `given` has or else what the graph stores, placed.
    std::vector<Datum> bindInputs(const NamedTensors& given) const;
    /// On the host.
    Datum download(const Datum& datum) const;
    const Datum& literal(Slot slot) const { return m_literals[slot - m_program->machineSlotCount()]; }

    /// The plans from one gap of a block towards another.
    std::vector<Segment>& segments(Pass pass, int block, int from, int limit);
    /// As far as one plan may go from a gap.
    int reach(Pass pass, int block, int from) const;
    /// Every plan so far of one pass through a block, by the gap that it starts from.
    std::vector<std::pair<int, const Segment*>> knownSegments(Pass pass, int block) const;
    /// Null unless this loop may make many trips at once, as only fast runs do.
    Stretches* stretches(const Program::NodeInfo& loop) const { return m_stretches[loop.control].get(); }
    /// For history.
    std::size_t memoryBudget() const;

    Tensor add(Tensor left, Tensor right);
    Tensor convert(Tensor tensor, DType dtype);
    /// `base` with `part` written at `start`. A part with one axis less is one position along `axis`.
    Tensor write(Tensor base, int axis, std::int64_t start, Tensor part, Combine combine);
    /// One element on the device, broadcast.
    Tensor filled(const Layout& like, double value) const;

private:
    struct Gap {
        int reach = 0;
        std::map<int, std::vector<Segment>> segments;
    };

    std::shared_ptr<const Program> m_program;
    std::shared_ptr<Device> m_device;
    RunOptions m_options;
    Mode m_mode;
    Precision m_precision;
    std::vector<Datum> m_literals;
    /// By pass, block and gap.
    std::array<std::vector<std::vector<Gap>>, 2> m_gaps;
    /// By control node.
    std::vector<std::unique_ptr<Stretches>> m_stretches;
    JitFunction m_add;
    std::map<DType, JitFunction> m_conversions;
    std::map<std::pair<int, Combine>, JitFunction> m_writes;
};

} // namespace backstep
