#include "core/diagnosis/search/Reading.h"

#include "core/diagnosis/search/ValueSweep.h"

#include <numeric>

namespace backstep {
namespace {

class RowCollector : public ValueSweep::Listener {
public:
    explicit RowCollector(const Engine& engine) : m_engine(engine) {}

    void crossed(const NodeFollower::Outcome& /*outcome*/) override {}

    void reached(const ValueSweep::Source& source, const Trail& trail) override
    {
        const Value& value = *m_engine.program().slot(source.slot).value;
        if (source.kind == ValueSweep::Source::Kind::Input && !value.isParameter())
            std::ranges::move(rowsOf(value, m_engine.device().download(std::get<Tensor>(trail.marks))),
                              std::back_inserter(rows));
    }

    std::vector<InputRows> rows;

private:
    const Engine& m_engine;
};

Tensor maskOfOne(DimsRef sizes, DimsRef index)
{
    Tensor mask = Tensor::full(DType::Bool, sizes.vec(), 0);
    mask.writable<bool>()[std::inner_product(index.begin(), index.end(), mask.strides().begin(), std::int64_t{0})] =
        true;
    return mask;
}

} // namespace

std::vector<OperandElements> elementsReadBy(Debuggee& debuggee, const Element& element)
{
    const Program& program = debuggee.program();
    const Slot slot = program.slotOf(*program.graph().value(element.value));
    const Program::SlotInfo& info = program.slot(slot);
    if (info.definedAt == 0 || program.block(info.block).nodes[info.definedAt - 1].kind != Program::NodeKind::Tensor)
        return {};
    const Position before = program.gap(info.block, info.definedAt - 1, Pass::Forward, element.position);
    debuggee.seek(program.gap(info.block, info.definedAt, Pass::Forward, element.position));
    Engine& engine = debuggee.engine();
    Passages passages(debuggee);
    Masks masks(engine);
    const Visit visit(passages, passages.endingAt(debuggee.position()), before, info.value->position());
    const Tensor one = maskOfOne(tensorIn(program, slot, debuggee.machine().value(slot)).sizes(), element.index);
    std::vector<Trail> trails(visit.sources.size());
    NodeFollower(passages, masks, Following::Reads).cross(visit, {engine.place(one)}, true, trails);

    std::vector<OperandElements> reads;
    for (int input = 0; input < countOf(visit.node->inputs); ++input) {
        const Tensor mask =
            trails[input].isEmpty() ? Tensor() : engine.device().download(std::get<Tensor>(trails[input].marks));
        if (mask.defined() && !markedElements(mask).empty())
            reads.push_back({input, visit.node->inputs[input], mask});
    }
    return reads;
}

std::vector<InputRows> rowsBehind(Passages& passages, const std::map<Slot, Tensor>& masks, const Position& reader)
{
    Engine& engine = passages.debuggee().engine();
    Masks operations(engine);
    NodeFollower follower(passages, operations, Following::Reads);
    RowCollector collector(engine);
    ValueSweep sweep(passages, operations, follower, collector);
    for (const auto& [slot, mask] : masks)
        sweep.mark(slot, reader, {mask});
    // The gradients that a backward block is given say nothing of rows, but the values that it reads do.
    const auto entered = std::ranges::find_if(reader.levels, &Position::Level::isBackwardBlock);
    if (entered != reader.levels.end()) {
        const Program& program = engine.program();
        const Program::NodeInfo* owner = &program.block(0).nodes[reader.levels.front().index];
        for (auto level = reader.levels.begin() + 1; level != entered; ++level)
            owner = &program.block(owner->blocks[level->block]).nodes[level->index];
        const int block = owner->blocks.back();
        sweep.runBackwardBlock(*owner, program.gap(block, program.block(block).size(), Pass::Backward, reader));
    }
    sweep.run();
    return std::move(collector.rows);
}

std::vector<InputRows> rowsOf(const Value& input, const Tensor& mask)
{
    const Dims marked = markedElements(mask);
    std::vector<InputRows> parts;
    for (int axis = 0; axis < std::min(mask.rank(), 2) && !marked.empty(); ++axis) {
        const std::int64_t length = mask.sizes()[axis];
        const std::int64_t stride = elementCount(mask.sizes().slice(axis + 1));
        std::vector<bool> isTouched(length);
        for (const std::int64_t element : marked)
            isTouched[element / stride % length] = true;
        InputRows part{input.name(), axis};
        for (std::int64_t row = 0; row < length; ++row) {
            if (isTouched[row])
                part.rows.push_back(row);
        }
        if (std::ssize(part.rows) < length)
            parts.push_back(std::move(part));
    }
    return parts;
}

Dims markedElements(const Tensor& mask)
{
    const Tensor dense = mask.contiguous();
    const bool* marks = dense.data<bool>();
    Dims positions;
    for (std::int64_t position = 0, count = dense.count(); position < count; ++position) {
        if (marks[position])
            positions.push_back(position);
    }
    return positions;
}

} // namespace backstep
