#include "core/jit/Scheduler.h"

#include "core/base/Error.h"
#include "core/base/Fault.h"
#include "core/jit/Epilogues.h"
#include "core/jit/Liveness.h"
#include "core/jit/Simplify.h"
#include "core/jit/complex/RealTrace.h"

#include <map>

namespace backstep {
namespace {

using Phase = Schedule::Phase;
using View = Schedule::View;

/// Longer formulas gain little, and take long to compile as shaders.
constexpr int longestFormula = 48;

Phase phaseOf(const prim::Instruction& instruction)
{
    if (!instruction.onHost)
        return Phase::Device;
    return instruction.isConstant ? Phase::Once : Phase::Host;
}

Access accessOf(const View& view)
{
    return {heldAs(view.layout.dtype), view.layout.strides};
}

bool isEmpty(const View& view)
{
    return elementCount(view.layout.sizes) == 0;
}

class Scheduler {
public:
    Scheduler(const prim::Trace& trace, const Liveness& liveness)
        : m_trace(trace),
          m_liveness(liveness),
          m_isAbsorbed(absorbedByReductions(trace, liveness, longestFormula / 2)),
          m_views(trace.size())
    {
    }

    Schedule run(ArrayRef<int> results, ArrayRef<prim::Trace::Expectation> expectations)
    {
        for (int id = 0; id < m_trace.size(); ++id) {
            if (m_liveness.isLive(id) && m_trace[id].primitive == Primitive::Input)
                addInput(id);
        }
        const auto* expectation = expectations.data();
        for (int id = 0; id < m_trace.size(); ++id) {
            m_origin = at(id).origin;
            if (m_liveness.isLive(id) && !m_isAbsorbed[id])
                add(id);
            if (expectation != expectations.data() + expectations.size() && expectation->instruction == id)
                emit(Phase::Host, Schedule::Expect{inMemory(id), (expectation++)->value});
        }
        for (const int result : results)
            m_schedule.results.push_back(inMemory(result));
        for (const Group& group : m_groups)
            m_schedule.stepsOf(group.phase)[group.position] = launchOf(group);
        return std::move(m_schedule);
    }

private:
    /// Elementwise instructions that share a kernel. Only those that others read are written out.
    struct Group {
        Phase phase = Phase::Device;
        /// Among the steps of its phase.
        int position = 0;
        Formula formula;
        std::vector<View> inputs;
        std::vector<int> members;
        /// The step of each member, and of each instruction that was loaded.
        std::map<int, int> steps;
        /// The reduction that ends the group, or -1.
        int reduction = -1;
        std::vector<int> origins;
    };

    const prim::Instruction& at(int id) const { return m_trace[id]; }

    void emit(Phase phase, Schedule::Step step)
    {
        std::vector<Schedule::Step>& steps = m_schedule.stepsOf(phase);
        if (auto* launch = std::get_if<Schedule::Launch>(&step); launch && !launch->bindings.empty()) {
            launch->origins = {m_origin};
            markWritten(launch->bindings.back(), phase, countOf(steps));
        }
        steps.push_back(std::move(step));
    }

    void markWritten(const View& view, Phase phase, int position)
    {
        if (phase == Phase::Device)
            m_writtenAt[view.storage] = std::max(m_writtenAt[view.storage], position);
    }

    View newStorage(Schedule::Storage storage, Layout layout)
    {
        m_schedule.storages.push_back(std::move(storage));
        m_isRead.push_back(false);
        m_writtenAt.push_back(-1);
        return {std::move(layout), countOf(m_schedule.storages) - 1};
    }

    View newStorage(Phase phase, DType dtype, const Dims& sizes)
    {
        return newStorage({dtype, elementCount(sizes), phase}, Layout::rowMajor(dtype, sizes));
    }

    /// An elementwise result that is only joined to others is computed where it belongs in the whole.
    bool isMadeInPlace(int id) const
    {
        const int user = m_liveness.soleUser(id);
        return isElementwise(at(id).primitive) && user >= 0 && at(user).primitive == Primitive::Concat &&
               !at(id).onHost && !at(user).onHost;
    }

    const View& newResult(int id)
    {
        if (m_views[id].storage >= 0)
            return m_views[id];
        if (!isMadeInPlace(id))
            return m_views[id] = newStorage(phaseOf(at(id)), at(id).dtype, at(id).sizes);
        const int whole = m_liveness.soleUser(id);
        m_isRead[newResult(whole).storage] = true;
        forEachPart(whole, [this](int part, const View& place) {
            if (isMadeInPlace(part))
                m_views[part] = place;
        });
        return m_views[id];
    }

    /// Gives each operand of a Concat, with its place in the whole.
    template <typename Visitor>
    void forEachPart(int concat, Visitor visit)
    {
        const int axis = at(concat).axis();
        View place = m_views[concat];
        for (const int part : at(concat).operands) {
            place.layout.sizes = at(part).sizes;
            visit(part, place);
            place.offset += at(part).sizes[axis] * place.layout.strides[axis];
        }
    }

    const View& inMemory(int id)
    {
        m_isRead[m_views[id].storage] = true;
        return m_views[id];
    }

    void addInput(int id)
    {
        const Tensor& sample = m_trace.arguments()[at(id).argument].sample;
        m_views[id] = newStorage({sample.dtype(), 0, phaseOf(at(id)), at(id).argument}, sample.layout());
    }

    void add(int id)
    {
        const prim::Instruction& instruction = at(id);
        const Phase phase = phaseOf(instruction);
        if (isView(instruction.primitive)) {
            m_views[id] = viewOf(id);
        } else if (instruction.primitive == Primitive::Constant) {
            const Tensor& value = instruction.value;
            m_views[id] = newStorage({value.dtype(), value.count(), phase, -1, value}, value.layout());
        } else if (instruction.primitive == Primitive::Input || isEmpty(newResult(id))) {
            return;
        } else if (isElementwise(instruction.primitive)) {
            addElementwise(id);
        } else if (isReduction(instruction.primitive)) {
            addReduction(id);
        } else {
            addKernel(id);
        }
    }

    View viewOf(int id)
    {
        const prim::Instruction& instruction = at(id);
        View view = m_views[instruction.operands.front()];
        switch (instruction.primitive) {
        case Primitive::Permute: view.layout = view.layout.permuted(instruction.axes); break;
        case Primitive::Broadcast: view.layout = view.layout.broadcastTo(instruction.sizes); break;
        case Primitive::Reshape:
            if (!view.layout.reshaped(instruction.sizes))
                view = copyOf(view, phaseOf(instruction));
            view.layout = view.layout.reshaped(instruction.sizes).value_or(Layout());
            break;
        case Primitive::Slice:
            view = sliceOf(view, instruction, instruction.sizes[instruction.axis()]);
            if (m_liveness.isCopied(id))
                view = copyOf(view, phaseOf(instruction));
            break;
        default: break;
        }
        return view;
    }

    /// The part of `whole` that a Slice reads or an Update writes.
    View sliceOf(View whole, const prim::Instruction& instruction, std::int64_t length)
    {
        const int axis = instruction.axis();
        const int start = instruction.operands[1];
        const std::int64_t span = (length - 1) * instruction.step;
        if (length > 0 && at(start).primitive == Primitive::Constant) {
            whole.offset += sliceOffset(whole.layout, axis, at(start).value.toInts()[0], span);
        } else if (length > 0) {
            const int shift = m_schedule.shiftCount++;
            emit(Phase::Host, Schedule::Shift{shift, whole.shift, inMemory(start), whole.layout, axis, span});
            whole.shift = shift;
        }
        whole.layout = whole.layout.sliced(axis, length, instruction.step);
        return whole;
    }

    /// Gives the step that reads `view`, which is a literal where it can be.
    int load(Formula& formula, std::vector<View>& inputs, const View& view)
    {
        ScalarOp step{Primitive::Input, heldAs(view.layout.dtype)};
        const Tensor& constant = m_schedule.storages[view.storage].constant;
        if (constant.defined() && constant.count() == 1) {
            step.primitive = Primitive::Constant;
            step.real = constant.item();
            step.integer = isFloat(step.dtype) ? 0 : constant.toInts()[0];
        } else {
            m_isRead[view.storage] = true;
            step.operands[0] = countOf(inputs);
            formula.inputs.push_back(accessOf(view));
            inputs.push_back(view);
        }
        formula.steps.push_back(step);
        return countOf(formula.steps) - 1;
    }

    void write(Phase phase, const View& source, const View& target, Combine combine, bool mayTakeOver = false)
    {
        if (isEmpty(target))
            return;
        MapKernel kernel{{target.layout.sizes}};
        std::vector<View> bindings;
        load(kernel.formula, bindings, source);
        if (combine == Combine::Add) {
            load(kernel.formula, bindings, target);
            kernel.formula.steps.push_back({Primitive::Add, heldAs(target.layout.dtype), {1, 0, -1}});
        }
        kernel.outputs.push_back({countOf(kernel.formula.steps) - 1, accessOf(target)});
        mayTakeOver = mayTakeOver && !bindings.empty() && source.layout.isRowMajor();
        bindings.push_back(target);
        emit(phase, Schedule::Launch{std::move(kernel), std::move(bindings), mayTakeOver});
    }

    View copyOf(const View& source, Phase phase)
    {
        View target = newStorage(phase, source.layout.dtype, source.layout.sizes);
        write(phase, source, target, Combine::Replace);
        return target;
    }

    Group& newGroup(Phase phase, const Dims& sizes)
    {
        m_groups.push_back({phase, countOf(m_schedule.stepsOf(phase)), {sizes}});
        emit(phase, Schedule::Launch());
        return m_groups.back();
    }

    /// The member of `group` whose memory `id` views, or -1.
    int memberBehind(const Group& group, int id) const
    {
        const auto found =
            std::ranges::find(group.members, m_views[id].storage, [&](int member) { return m_views[member].storage; });
        return found == group.members.end() ? -1 : *found;
    }

    /// The elements of `view` in the same order, over the sizes of a group.
    static std::optional<View> within(const Group& group, View view)
    {
        if (view.layout.sizes == group.formula.sizes)
            return view;
        std::optional<Layout> layout = view.layout.reshaped(group.formula.sizes);
        if (!layout)
            return std::nullopt;
        view.layout = std::move(*layout);
        return view;
    }

    bool canRead(const Group& group, int id) const
    {
        const View& view = m_views[id];
        const int member = memberBehind(group, id);
        if (member < 0)
            return m_writtenAt[view.storage] < group.position && within(group, view);
        return !isMadeInPlace(member) && view.layout.isRowMajor() && view.offset == 0 && view.shift < 0;
    }

    bool canJoin(const Group& group, int id) const
    {
        // The host's steps stay in order, since those that check a value guard the ones after them.
        const bool isInOrder =
            group.phase == Phase::Device || group.position + 1 == countOf(m_schedule.stepsOf(group.phase));
        return group.phase == phaseOf(at(id)) && isInOrder && group.reduction < 0 &&
               elementCount(group.formula.sizes) == elementCount(at(id).sizes) &&
               countOf(group.formula.steps) < longestFormula && within(group, m_views[id]) &&
               std::ranges::all_of(at(id).operands, [&](int operand) { return canRead(group, operand); });
    }

    Group& groupFor(int id)
    {
        // Going far back would keep results in memory long before their time.
        constexpr int reach = 8;
        for (int index = countOf(m_groups) - 1; index >= std::max(0, countOf(m_groups) - reach); --index) {
            if (canJoin(m_groups[index], id))
                return m_groups[index];
        }
        return newGroup(phaseOf(at(id)), at(id).sizes);
    }

    int stepFor(Group& group, int id)
    {
        const int member = m_isAbsorbed[id] ? -1 : memberBehind(group, id);
        if (const auto known = group.steps.find(member < 0 ? id : member); known != group.steps.end())
            return known->second;
        if (m_isAbsorbed[id])
            return compute(group, id);
        return group.steps[id] = load(group.formula, group.inputs, within(group, m_views[id]).value_or(View()));
    }

    int compute(Group& group, int id)
    {
        const prim::Instruction& instruction = at(id);
        ScalarOp step{instruction.primitive, heldAs(instruction.dtype)};
        for (int position = 0; position < countOf(instruction.operands); ++position)
            step.operands.at(position) = stepFor(group, instruction.operands[position]);
        group.formula.steps.push_back(step);
        group.origins.push_back(instruction.origin);
        return group.steps[id] = countOf(group.formula.steps) - 1;
    }

    void addElementwise(int id)
    {
        Group& group = groupFor(id);
        compute(group, id);
        group.members.push_back(id);
        markWritten(m_views[id], group.phase, group.position);
    }

    void addReduction(int id)
    {
        const int operand = at(id).operands.front();
        Group& group = newGroup(phaseOf(at(id)), at(operand).sizes);
        stepFor(group, operand);
        group.reduction = id;
        group.origins.push_back(at(id).origin);
        markWritten(m_views[id], group.phase, group.position);
    }

    Schedule::Launch launchOf(const Group& group) const
    {
        std::vector<View> bindings = group.inputs;
        if (group.reduction >= 0) {
            bindings.push_back(m_views[group.reduction]);
            return {ReduceKernel{at(group.reduction).primitive, group.formula, at(group.reduction).axes}, bindings,
                    false, group.origins};
        }
        MapKernel kernel{group.formula};
        for (const int member : group.members) {
            // The last is written even if only an empty slice of it is read, as a kernel needs an output.
            if (m_isRead[m_views[member].storage] || member == group.members.back()) {
                bindings.push_back(within(group, m_views[member]).value_or(View()));
                kernel.outputs.push_back({group.steps.at(member), accessOf(bindings.back())});
            }
        }
        return {kernel, bindings, false, group.origins};
    }

    Schedule::Launch libraryCall(int id)
    {
        const DimsRef sizes = at(id).sizes;
        LibraryKernel kernel{at(id).routine, sizes.slice(0, sizes.size() - 1).vec(), {}, heldAs(at(id).dtype)};
        std::vector<View> bindings;
        for (const int operand : at(id).operands)
            kernel.operands.push_back(accessOf(bindings.emplace_back(inMemory(operand))));
        bindings.push_back(m_views[id]);
        return {std::move(kernel), std::move(bindings)};
    }

    void addKernel(int id)
    {
        const prim::Instruction& instruction = at(id);
        const Phase phase = phaseOf(instruction);
        const View result = m_views[id];
        const auto operand = [&](int position) { return inMemory(instruction.operands[position]); };
        const auto launch = [&](Kernel kernel, std::vector<View> bindings) {
            emit(phase, Schedule::Launch{std::move(kernel), std::move(bindings)});
        };
        const auto indexing = [&](const View& indexed) {
            const int axis = instruction.axis();
            return Indexing{operand(1).layout.sizes, axis, indexed.layout.sizes[axis], accessOf(indexed),
                            accessOf(operand(1))};
        };

        switch (instruction.primitive) {
        case Primitive::Fetch: emit(phase, Schedule::Fetch{instruction.argument, result.storage}); break;
        case Primitive::CumulativeSum:
            launch(ScanKernel{instruction.sizes, instruction.axis(), accessOf(operand(0))}, {operand(0), result});
            break;
        case Primitive::MatMul: {
            const DimsRef sizes = instruction.sizes;
            launch(MatMulKernel{sizes.slice(0, sizes.size() - 2).vec(), sizes[sizes.size() - 2], sizes.back(),
                                operand(0).layout.sizes.back(), accessOf(operand(0)), accessOf(operand(1))},
                   {operand(0), operand(1), result});
            break;
        }
        case Primitive::Library: emit(phase, libraryCall(id)); break;
        case Primitive::Gather: launch(GatherKernel{indexing(operand(0))}, {operand(0), operand(1), result}); break;
        case Primitive::Scatter:
            write(phase, operand(0), result, Combine::Replace, m_liveness.mayOverwriteBase(id));
            if (!isEmpty(operand(1)))
                launch(ScatterKernel{indexing(result), accessOf(operand(2)), instruction.combine},
                       {operand(1), operand(2), result});
            break;
        case Primitive::Update:
            write(phase, operand(0), result, Combine::Replace, m_liveness.mayOverwriteBase(id));
            write(phase, operand(2), sliceOf(result, instruction, operand(2).layout.sizes[instruction.axis()]),
                  instruction.combine);
            break;
        default:
            forEachPart(id, [&](int part, const View& place) {
                if (!isMadeInPlace(part))
                    write(phase, m_views[part], place, Combine::Replace);
            });
        }
    }

    const prim::Trace& m_trace;
    const Liveness& m_liveness;
    Schedule m_schedule;
    /// By instruction.
    std::vector<bool> m_isAbsorbed;
    std::vector<View> m_views;
    /// By storage.
    std::vector<bool> m_isRead;
    /// By storage: the last step of the device that writes it, or -1.
    std::vector<int> m_writtenAt;
    std::vector<Group> m_groups;
    /// Of the instruction in hand.
    int m_origin = -1;
};

} // namespace

std::int64_t sliceOffset(const Layout& sliced, int axis, std::int64_t start, std::int64_t span)
{
    const std::int64_t size = sliced.sizes[axis];
    const std::int64_t first = start < 0 ? start + size : start;
    const bool startsInside = first >= 0 && first < size;
    if (!startsInside || first + span < 0 || first + span >= size)
        failForOperand("index {} is out of range for axis {} of shape {}", startsInside ? first + span : start, axis,
                       formatDims(sliced.sizes));
    return first * sliced.strides[axis];
}

Schedule schedule(const prim::Trace& trace, ArrayRef<int> results, ArrayRef<prim::Trace::Expectation> expectations)
{
    if (RealTrace::isNeededFor(trace)) {
        const RealTrace real(trace, results, expectations);
        Schedule scheduled = schedule(real.trace, real.results, real.expectations);
        for (int position = 0; position < countOf(results); ++position) {
            if (Layout& layout = scheduled.results[position].layout; isComplex(trace[results[position]].dtype))
                layout = layout.asComplex();
        }
        return scheduled;
    }
    const Liveness liveness(trace, results, expectations);
    return Scheduler(trace, liveness).run(results, expectations);
}

Schedule fastSchedule(prim::Trace& trace, ArrayRef<int> results)
{
    Schedule fast = schedule(trace, simplify(trace, results), trace.expectations());
    fuseEpilogues(fast);
    return fast;
}

} // namespace backstep
