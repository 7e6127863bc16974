#pragma once

#include "core/jit/Device.h"
#include "core/jit/Schedule.h"
#include "core/primitives/Trace.h"

#include <stdexcept>

namespace backstep {

/// A plan needed the elements of an argument that has a shape and no data.
class MissingData : public std::logic_error {
public:
    MissingData() : std::logic_error("a value that was let go is needed after all") {}
};

/// A trace, compiled for a device. It serves any arguments with the layouts and the placement of
/// the trace's samples, as long as they give what the trace has read.
class Plan {
public:
    /// A fast plan simplifies the trace first.
    Plan(prim::Trace& trace, ArrayRef<int> results, Device& device, Precision precision);

    /// Consumes `arguments`: the plan may write into one whose buffer nobody else holds. Where it does
    /// not serve them, it returns false and leaves them alone.
    bool run(std::vector<Tensor>& arguments, std::vector<Tensor>& results);

    /// Whether a run would write into this argument, if it could.
    bool mayOverwrite(int argument) const { return m_arguments[argument].mayBeOverwritten; }
    /// Roughly the bytes that a run moves, with a charge for each launch.
    std::int64_t work() const { return m_work; }
    /// What a run launches on the device, in order.
    std::vector<const Schedule::Launch*> launches() const;

    /// Lets traces read host values, computing them with `device.host()`.
    static prim::Trace::Evaluator evaluator(Device& device);

private:
    struct Argument {
        std::shared_ptr<const Layout> layout;
        bool onHost = false;
        /// -1 if only its shape matters.
        int storage = -1;
        bool mayBeOverwritten = false;
    };

    struct Memory {
        std::shared_ptr<Buffer> buffer;
        std::int64_t offset = 0;
    };

    struct Step {
        Schedule::Step what;
        std::unique_ptr<CompiledKernel> kernel;
        /// The device could not compile it, so the host did.
        bool fallsBack = false;
        std::vector<int> allocates;
        std::vector<int> releases;
    };

    Plan(const prim::Trace& trace, Schedule schedule, Device& device, Precision precision);
    std::vector<Step> compile(std::vector<Schedule::Step> steps, Device& device, Precision precision);
    void planMemory(std::vector<Step>& once);

    bool serves(const std::vector<Tensor>& arguments);
    bool runOnHost(std::vector<Step>& steps, const std::vector<Tensor>& arguments);
    void launch(Step& step, const Schedule::Launch& launch);
    bool takeOver(const Schedule::Launch& copy);
    void launchOnHost(Step& step, const Schedule::Launch& launch);
    void allocate(int storage);
    void releaseAll();
    std::int64_t offsetOf(const Schedule::View& view) const;
    bool holds(const Schedule::View& view, const Tensor& expected) const;
    std::int64_t integerAt(const Schedule::View& view) const;

    Device& m_device;
    /// Whether a large buffer that it writes in place gets `Chunks`, as exact plans, and so sessions, have it.
    bool m_cutsIntoChunks;
    std::vector<Argument> m_arguments;
    std::vector<Schedule::Storage> m_storages;
    std::vector<Step> m_hostSteps;
    std::vector<Step> m_deviceSteps;
    std::vector<Schedule::View> m_results;
    std::vector<std::shared_ptr<const Layout>> m_resultLayouts;
    /// The storage that belongs to one run.
    std::vector<int> m_transient;
    std::int64_t m_work = 0;

    // These are scratch for one run, except that constants stay in `m_memory`.
    std::vector<Memory> m_memory;
    std::vector<std::int64_t> m_shifts;
    std::vector<Binding> m_bindings;
};

} // namespace backstep
